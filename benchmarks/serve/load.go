//go:build unix

package main

import (
	"bytes"
	_ "embed" // for the wrk script
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

//go:embed requests.lua
var script []byte

// A load is one run of wrk against a fresh server on loopback.
type load struct {
	name, path         string
	bodies             [][]byte
	texts, connections int
	overload, reload   bool
}

type result struct {
	Seconds float64
	// Refused counts 429 and 503, and Lost every other failure.
	Answered, Refused, Lost int
	MedianMicros            float64 `json:"median_us"`
	P99Micros               float64 `json:"p99_us"`
	reloads, peakBytes      int
	// cpu is the time of the server and wrk together.
	cpu time.Duration
}

func (l load) measure(binary, model string) (r result, err error) {
	cpuBefore := cpuTime(syscall.RUSAGE_CHILDREN)
	server := exec.Command(binary, "serve", model, "--addr", "127.0.0.1:0", "--json")
	server.Env = append(os.Environ(), "TURNOUT_TOKEN=")
	var said bytes.Buffer
	server.Stderr = &said
	out, err := server.StdoutPipe()
	if err != nil {
		return r, err
	}
	if err := server.Start(); err != nil {
		return r, err
	}
	defer func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		if failure := server.Wait(); failure != nil {
			err = fmt.Errorf("%w: %s", failure, &said)
		}
		r.cpu = cpuTime(syscall.RUSAGE_CHILDREN) - cpuBefore
	}()
	var started struct{ URL string }
	if err := json.NewDecoder(out).Decode(&started); err != nil {
		return r, err
	}
	done := make(chan struct{})
	if l.reload {
		go reloadUntil(done, server.Process)
	}
	r, err = l.wrk(started.URL)
	close(done)
	if err != nil {
		return r, err
	}
	// rusage would count this program's own memory, from before the exec. Only Linux has the file.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Process.Pid))
	r.peakBytes = 1024 * numberAfter("VmHWM:", status)
	response, err := http.Get(started.URL + "/metrics")
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	r.reloads = numberAfter(`turnout_reloads_total{result="ok"}`, metrics)
	return r, err
}

func cpuTime(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage) // fails only for an unknown who
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func reloadUntil(done <-chan struct{}, server *os.Process) {
	for {
		select {
		case <-done:
			return
		case <-time.After(250 * time.Millisecond):
			_ = server.Signal(syscall.SIGHUP)
		}
	}
}

func numberAfter(name string, text []byte) (n int) {
	if match := regexp.MustCompile(regexp.QuoteMeta(name) + `\s+(\d+)`).FindSubmatch(text); match != nil {
		n, _ = strconv.Atoi(string(match[1]))
	}
	return n
}

func (l load) wrk(url string) (r result, err error) {
	dir, err := os.MkdirTemp("", "turnout-wrk")
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	scriptFile, bodiesFile := filepath.Join(dir, "requests.lua"), filepath.Join(dir, "bodies")
	if err := errors.Join(os.WriteFile(scriptFile, script, 0o600), os.WriteFile(bodiesFile, bytes.Join(l.bodies, []byte("\n")), 0o600), allowManyFiles()); err != nil {
		return r, err
	}
	args := []string{"-t1", "-c", strconv.Itoa(l.connections), "-d", strconv.Itoa(*seconds), "--timeout", "5", "-s", scriptFile, url + l.path, "--", bodiesFile}
	if l.overload {
		args = append(args, "statuses")
	}
	wrk := exec.Command("wrk", args...)
	wrk.Stderr = os.Stderr
	out, err := wrk.Output()
	if err != nil {
		return r, err
	}
	return r, json.Unmarshal(out[bytes.LastIndexByte(out, '{'):], &r)
}
