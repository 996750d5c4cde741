package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"
)

// ErrNeedsToken is returned for an address that other machines could reach, when there is no token.
var ErrNeedsToken = errors.New("an address other than loopback needs a token")

// Listen binds an address such as "127.0.0.1:8080", unless that would expose a server with no token.
func Listen(address, token string) (*net.TCPListener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if token == "" && !resolved.IP.IsLoopback() {
		return nil, ErrNeedsToken
	}
	return net.ListenTCP("tcp", resolved)
}

// Serve answers HTTP until ctx ends, and then finishes the requests in hand. It closes the listener.
func (s *Server) Serve(ctx context.Context, listener *net.TCPListener) error {
	defer func() { _ = listener.Close() }()
	if s.options.Token == "" && !isLoopbackHost(listener.Addr().String()) {
		return ErrNeedsToken
	}
	mux := http.NewServeMux()
	s.addAPI(mux)
	addPage(mux)
	mux.Handle("GET /metrics", s.metrics.handler())
	server := &http.Server{
		Handler:     s.metrics.observe(s.protect(mux)),
		ReadTimeout: s.readTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
	}
	defer func() { _ = server.Close() }()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(boundedListener{listener, s}) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.stopping.Store(true)
	time.Sleep(s.options.Drain)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		return fmt.Errorf("requests were still unanswered %v after the signal to stop: %w", shutdownTimeout, err)
	}
	return nil
}

// A boundedListener answers 503 to connections past the limit, where others would leave them waiting.
type boundedListener struct {
	*net.TCPListener
	server *Server
}

var tooManyConnections = func() []byte {
	body := problem(http.StatusServiceUnavailable, "there are too many connections: try again shortly")
	return fmt.Appendf(nil, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: %s\r\n"+
		"Content-Type: application/problem+json\r\nContent-Length: %d\r\n\r\n%s", retryAfter, len(body), body)
}()

func (l boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if l.server.connections.enter(1) {
			return &boundedConn{TCPConn: conn, server: l.server}, nil
		}
		l.server.metrics.refusedConnections.Inc()
		// A new connection's buffer is empty, so this write does not wait.
		_, _ = conn.Write(tooManyConnections)
		_ = conn.Close()
	}
}

// A boundedConn drops a client that does not read. The WriteTimeout of net/http would count the wait for an LLM too.
type boundedConn struct {
	*net.TCPConn
	server *Server
	closed sync.Once
}

func (c *boundedConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.server.writeTimeout)); err != nil {
		return 0, err
	}
	return c.TCPConn.Write(p)
}

func (c *boundedConn) Close() error {
	c.closed.Do(func() { c.server.connections.leave(1) })
	return c.TCPConn.Close()
}
