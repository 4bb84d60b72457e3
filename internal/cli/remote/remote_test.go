package remote_test

import (
	"errors"
	"os"
	"testing"

	"github.com/chanfleet/chanfleet/internal/cli/remote"
	"github.com/chanfleet/chanfleet/internal/home"
	"github.com/chanfleet/chanfleet/internal/lease"
)

// Find connects to nothing, so none of these addresses is ever reached.
func TestFind(t *testing.T) {
	const own, other = "http://own.invalid", "http://other.invalid"
	type env map[string]string
	for name, c := range map[string]struct {
		env        env
		announced  bool
		holder     *lease.Record
		url, token string
		search     remote.Search
		want       remote.Address
	}{
		"nothing":                  {search: remote.Anywhere},
		"the home's":               {announced: true, want: remote.Address{URL: own, Token: "saved", Own: true}},
		"the home's by name":       {announced: true, url: own + "/", want: remote.Address{URL: own, Token: "saved", Own: true}},
		"another gets no token":    {announced: true, url: other, want: remote.Address{URL: other}},
		"nor one from a variable":  {announced: true, env: env{"QWEN_DAEMON_URL": other}, want: remote.Address{URL: other}},
		"the flag's token first":   {url: other, token: "flag", env: env{"CHANFLEET_TOKEN": "a"}, want: remote.Address{URL: other, Token: "flag"}},
		"the server's token next":  {url: other, env: env{"QWEN_SERVER_TOKEN": "b", "QWEN_DAEMON_TOKEN": "c"}, want: remote.Address{URL: other, Token: "b"}},
		"the usual port":           {search: remote.Anywhere, token: "flag", want: remote.Address{URL: "http://127.0.0.1:4170", Token: "flag", Guessed: true}},
		"no guess for status":      {search: remote.LeaseFirst, token: "flag"},
		"no variable for the home": {search: remote.HomeOnly, env: env{"QWEN_DAEMON_URL": other}},
		"standalone before an idle daemon": {
			search: remote.LeaseFirst, announced: true, holder: &lease.Record{Owner: lease.Channel},
		},
		"the lease before a variable": {
			search: remote.LeaseFirst, env: env{"QWEN_DAEMON_URL": other}, holder: &lease.Record{Owner: lease.Serve, URL: own},
			want: remote.Address{URL: own, Token: "saved", Own: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			h := home.Home{Dir: t.TempDir()}
			t.Setenv(home.Env, h.Dir)
			for _, variable := range []string{"QWEN_DAEMON_URL", "CHANFLEET_TOKEN", "QWEN_SERVER_TOKEN", "QWEN_DAEMON_TOKEN"} {
				t.Setenv(variable, c.env[variable])
			}
			must(os.WriteFile(h.Token(), []byte("saved\n"), 0o600))
			if c.announced {
				withdraw, err := lease.Announce(h, own)
				must(err)
				defer withdraw()
			}
			if c.holder != nil {
				held, err := lease.Acquire(h, *c.holder)
				must(err)
				defer held.Release()
			}
			got, err := remote.Find(c.url, c.token, c.search)
			if got != c.want || errors.Is(err, remote.ErrNoDaemon) != (c.want.URL == "") {
				t.Errorf("got %+v, %v; want %+v", got, err, c.want)
			}
		})
	}
}
