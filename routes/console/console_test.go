package console

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"
)

func get(url string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, url, nil))
	return w
}

// With no build step, nothing else would notice a broken import or a stray file.
func TestThePageLeadsToEveryFileAndNoOther(t *testing.T) {
	references := regexp.MustCompile(`(?:from '|href="|src="|url\(")([^'"]+)`)
	types := map[string]string{"": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
	reached := map[string]bool{}
	var visit func(url string)
	visit = func(url string) {
		if reached[url] {
			return
		}
		reached[url] = true
		w := get(url)
		if w.Code != http.StatusOK || !strings.HasPrefix(w.Header().Get("Content-Type"), types[path.Ext(url)]) {
			t.Errorf("%s: %d, %s", url, w.Code, w.Header().Get("Content-Type"))
		}
		for _, match := range references.FindAllStringSubmatch(w.Body.String(), -1) {
			if path.IsAbs(match[1]) {
				visit(match[1])
			} else {
				visit(path.Join(path.Dir(url), match[1]))
			}
		}
	}
	visit("/")
	err := fs.WalkDir(files, "assets", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !reached["/"+name] {
			t.Errorf("nothing loads %s", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyFilesAreServed(t *testing.T) {
	for _, url := range []string{"/assets/", "/assets/lib", "/assets/missing.js", "/assets/../console.go"} {
		if w := get(url); w.Code != http.StatusNotFound {
			t.Errorf("%s: %d", url, w.Code)
		}
	}
}
