// Package console is the daemon's web page: the web chat, and the fleet's controls.
// It is plain ES modules and CSS, embedded as they are written.
package console

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"
)

//go:embed index.html assets
var files embed.FS

// Handler serves the page at "/" and its files under "/assets/". They hold no
// data, and so need no login.
func Handler() http.Handler { return http.HandlerFunc(serve) }

func serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "index.html"
	}
	content, err := fs.ReadFile(files, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentType(name))
	_, _ = w.Write(content) // A browser that has left needs no answer.
}

// contentType does not ask package mime, whose answer depends on the machine's
// tables: a browser refuses a module of the wrong type.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "text/html; charset=utf-8"
}
