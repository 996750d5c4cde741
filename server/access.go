package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// retryAfter is in seconds.
const retryAfter = "1"

// protect turns away pages of other origins, rebound host names and callers without the token.
func (s *Server) protect(next http.Handler) http.Handler {
	origins, token := http.NewCrossOriginProtection(), sha256.Sum256([]byte(s.options.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch {
		case origins.Check(r) != nil:
			refuse(w, r, http.StatusForbidden, "a web page from another origin may not call this server")
		// A page that has pointed its own name at this machine knows no token, so with one any name is safe.
		case s.options.Token == "" && !isLoopbackHost(r.Host):
			refuse(w, r, http.StatusForbidden, "without a token this server answers only to localhost and loopback addresses")
		case s.options.Token != "" && !isPublic(r.URL.Path) && !hasToken(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, r, http.StatusUnauthorized, "send the server's token in the header Authorization: Bearer TOKEN")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isPublic reports whether a path shows nothing of the model or its traffic.
func isPublic(path string) bool {
	return path == "/healthz" || path == "/readyz" || path == "/openapi.json" || pageFiles[path] != ""
}

func isLoopbackHost(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return strings.EqualFold(name, "localhost") || net.ParseIP(name).IsLoopback()
}

// hasToken compares digests, so that its time tells nothing of the token or its length.
func hasToken(r *http.Request, want [sha256.Size]byte) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got := sha256.Sum256([]byte(strings.TrimSpace(token)))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// refuse answers at once, and then discards the body: a client that sends all of
// it before reading would otherwise see a broken connection and not the reason.
func refuse(w http.ResponseWriter, r *http.Request, status int, detail string) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex()
	body := problem(status, detail)
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
	_ = control.Flush()
	_, _ = io.CopyN(io.Discard, r.Body, 16*maxBodyBytes)
	_ = r.Body.Close()
}

func problem(status int, detail string) []byte {
	body, _ := json.Marshal(huma.NewError(status, detail)) // strings and numbers always encode
	return append(body, '\n')
}
