package server

import (
	"embed"
	"net/http"
	"strings"
)

//go:embed page
var pageFolder embed.FS

// pageFiles maps a path to its file.
var pageFiles = map[string]string{"/": "page/page.html", "/page.css": "page/page.css", "/page.js": "page/page.js"}

// pagePolicy lets the page reach only this server, and forbids writing a string as HTML.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func addPage(mux *http.ServeMux) {
	for path, file := range pageFiles {
		if strings.HasSuffix(path, "/") {
			path += "{$}"
		}
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", pagePolicy)
			http.ServeFileFS(w, r, pageFolder, file)
		})
	}
}
