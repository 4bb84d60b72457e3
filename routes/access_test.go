package routes

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chanfleet/chanfleet/routes/api"
)

func TestEveryRouteNeedsTheToken(t *testing.T) {
	r := newRig(t)
	r.run("ops")
	before, paths := r.send("GET /workspace/channel", "").body, readSpec(t).Paths
	open := []string{"GET /health", "GET /ready", "GET /", "GET /assets/{path}", "POST /auth/logout"}
	fill := strings.NewReplacer("{channel}", "ops", "{source}", "ci", "{workspace}", url.PathEscape(r.roots[0]))
	for _, route := range r.routes() {
		filled := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(fill.Replace(route), "1")
		for _, authorization := range []string{"", "Bearer", "Bearer wrong", "Bearer " + token + "x", "Basic " + token, token} {
			got := r.send(filled+"?token="+token, "{}", "Authorization", authorization)
			if !slices.Contains(open, route) {
				got.refused(http.StatusUnauthorized, "")
			} else if got.status >= 300 {
				t.Errorf("%s is meant to be open, but answers %d", route, got.status)
			}
		}
		method, path, _ := strings.Cut(route, " ")
		operation, _ := paths[path][strings.ToLower(method)].(map[string]any)
		security, listed := operation["security"].([]any)
		if documented := listed && len(security) == 0; documented != (slices.Contains(open, route) || route == "POST /auth/login") {
			t.Errorf("%s is documented as open: %t", route, documented)
		}
	}
	r.send("GET /workspace/channel", "", "Authorization", "bearer "+token).want(http.StatusOK, before)
	r.send("GET /metrics", "", "Authorization", "").want(http.StatusUnauthorized, `"error":"Unauthorized"`)
	if calls := r.workers.requests(); len(calls) > 0 {
		t.Errorf("a worker was called: %v", calls)
	}
}

func TestAnEmptyTokenLetsNobodyIn(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Token = "" })
	r.send("GET /capabilities", "", "Authorization", "Bearer ").refused(http.StatusUnauthorized, "")
	r.send("POST /auth/login", `{"token":""}`).refused(http.StatusUnauthorized, "")
}

func TestRequireAuthClosesHealthButNotReady(t *testing.T) {
	r := newRig(t, func(c *Config) { c.RequireAuth = true })
	r.send("GET /health", "", "Authorization", "").refused(http.StatusUnauthorized, "")
	r.send("GET /health", "").want(http.StatusOK, `{"status":"ok"}`)
	r.send("GET /ready", "", "Authorization", "").want(http.StatusOK, `{"status":"ready"}`)
	r.shutDown()
	<-r.fleet.Draining()
	r.send("GET /ready", "", "Authorization", "").want(http.StatusServiceUnavailable, `{"status":"not_ready"}`)
	r.send("DELETE /workspace/channel", "").refused(http.StatusServiceUnavailable, api.CodeDraining)
}

func TestWithoutAConsoleThereIsNoWeb(t *testing.T) {
	r := newRig(t, func(c *Config) { c.Console = nil })
	r.run("my page")
	for _, route := range []string{"GET /", "GET /assets/app.js", "POST /auth/code", "POST /auth/login", "GET /chat/my%20page/"} {
		r.send(route, "").refused(http.StatusNotFound, "")
	}
	if path := r.handler.LoginPath(); path != "" || slices.Contains(must(r.client.Capabilities(r.ctx)).Features, "web_console") {
		t.Errorf("a console is offered; login path %q", path)
	}
}

func TestTheConsoleIsServedUnderItsPolicy(t *testing.T) {
	got := newRig(t).send("GET /assets/app.js", "", "Authorization", "").want(http.StatusOK, "console /assets/app.js")
	if policy := got.header.Get("Content-Security-Policy"); !strings.Contains(policy, "script-src 'self';") || strings.Contains(policy, "unsafe") {
		t.Errorf("policy: %s", policy)
	}
}

// login returns the headers of a browser that has logged in.
func (r *rig) login(body string) []string {
	r.t.Helper()
	got := r.send("POST /auth/login", body, "Authorization", "").want(http.StatusOK)
	var login api.LoginSession
	r.ok(json.Unmarshal([]byte(got.body), &login))
	if got.header.Get("Set-Cookie") != "" || got.header.Get("Cache-Control") != "no-store" {
		r.t.Errorf("the browser would keep the login for others: %v", got.header)
	}
	return []string{"Authorization", "Bearer " + login.Session}
}

func TestALoginEndsTheOneThatItReplaces(t *testing.T) {
	r := newRig(t)
	browser := r.login(`{"token":"` + token + `"}`)
	r.send("POST /auth/login", `{"code":"used"}`, browser...).refused(http.StatusUnauthorized, "")
	r.send("GET /capabilities", "", browser...).want(http.StatusOK)
	r.send("POST /auth/login", `{"token":"`+token+`"}`, browser...).want(http.StatusOK)
	r.send("GET /capabilities", "", browser...).refused(http.StatusUnauthorized, "")
}

func TestALoginLinkWorksOnce(t *testing.T) {
	r := newRig(t)
	for _, link := range []string{r.server.URL + r.handler.LoginPath(), must(r.client.LoginLink(r.ctx))} {
		body := `{"code":"` + strings.TrimPrefix(link, r.server.URL+"/#code=") + `"}`
		browser := r.login(body)
		r.send("GET /workspace/channel", "", browser...).want(http.StatusOK)
		r.send("POST /auth/code", "", browser...).refused(http.StatusUnauthorized, "")
		r.send("POST /auth/login", body, "Authorization", "").refused(http.StatusUnauthorized, "")
	}
}

func TestLogoutEndsTheSessionAndItsStreams(t *testing.T) {
	r := newRig(t)
	browser := r.login(`{"token":"` + token + `"}`)
	stream := r.open("GET /daemon/events/state", "", browser...)
	defer stream.Body.Close()
	r.send("POST /auth/logout", "", browser...).want(http.StatusNoContent)
	if _, err := io.ReadAll(stream.Body); err != nil || stream.StatusCode != http.StatusOK {
		t.Errorf("the stream had status %d and ended with %v", stream.StatusCode, err)
	}
	r.send("GET /workspace/channel", "", browser...).refused(http.StatusUnauthorized, "")
}

func TestALoginCountsOnlyFromTheDaemonsOwnPage(t *testing.T) {
	r := newRig(t)
	r.run("ops")
	browser, port := r.login(`{"token":"`+token+`"}`), must(url.Parse(r.server.URL)).Port()
	code := `{"code":"` + strings.TrimPrefix(r.handler.LoginPath(), "/#code=") + `"}`
	for _, foreign := range [][]string{
		{"Sec-Fetch-Site", "same-site"},
		{"Sec-Fetch-Site", "cross-site"},
		{"Origin", "http://127.0.0.1:3000"},
		{"Origin", "null"},
		{"Host", "other.test:" + port, "Origin", "http://other.test:" + port, "Sec-Fetch-Site", "same-origin"},
	} {
		for route, body := range map[string]string{"GET /workspace/channel": "", "DELETE /workspace/channel": "", "POST /auth/login": code} {
			r.send(route, body, slices.Concat(browser, foreign)...).refused(http.StatusForbidden, api.CodeForbiddenOrigin)
		}
	}
	r.send("GET /workspace/channel", "", "Host", "fleet.test", "Sec-Fetch-Site", "cross-site").want(http.StatusOK)
	r.send("POST /auth/login", code, "Host", "localhost:"+port).want(http.StatusOK)
	r.send("DELETE /workspace/channel", "", append(browser, "Origin", r.server.URL, "Sec-Fetch-Site", "same-origin")...).want(http.StatusOK, `"changed":true`)
}
