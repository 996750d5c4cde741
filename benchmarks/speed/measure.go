//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/turnout-router/turnout/datasets"
)

func seconds(do func()) float64 {
	start := time.Now()
	do()
	return time.Since(start).Seconds()
}

// medianMilliseconds times one text at a time, on the rows that the rival takes.
func medianMilliseconds(texts []string, do func(text string)) float64 {
	var times []float64
	for i := 0; i < len(texts); i += max(1, len(texts)/1000) {
		times = append(times, 1000*seconds(func() { do(texts[i]) }))
	}
	return median(times)
}

func output(cmd *exec.Cmd) []byte {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		log.Panicf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return out
}

// turnout returns a command with an empty embedding cache.
func turnout(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(work, "turnout"), append(args, "--json", "--threads", strconv.Itoa(*threads))...)
	cmd.Env = append(os.Environ(), "TURNOUT_CACHE="+must(os.MkdirTemp(work, "cache")))
	return cmd
}

// run discards a command's output, and returns its seconds and its peak resident megabytes.
func run(cmd *exec.Cmd) (elapsed, megabytes float64) {
	// A child's peak starts at its parent's, so GNU time, which is small, stands between them.
	cmd.Args = append([]string{"time", "-f", "%M", "-o", filepath.Join(work, "peak")}, cmd.Args...)
	cmd.Path, cmd.Stdout = must(exec.LookPath("time")), io.Discard
	elapsed = seconds(func() { must(0, cmd.Run()) })
	return elapsed, must(strconv.ParseFloat(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(work, "peak"))))), 64)) * 1024 / 1e6
}

// converse sends a program one line at a time, and waits for each answer.
func converse(cmd *exec.Cmd, texts []string) float64 {
	stdin, answers := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	defer func() { must(0, stdin.Close()); must(0, cmd.Wait()) }()
	return medianMilliseconds(texts, func(text string) {
		must(fmt.Fprintln(stdin, text))
		must(answers.ReadBytes('\n'))
	})
}

// A rivalResult is the line that a peer's script prints.
type rivalResult struct {
	Train  float64 `json:"train_s"`
	Rate   float64 `json:"texts_per_s"`
	Median float64 `json:"p50_ms"`
}

func rival(script string, args ...string) rivalResult {
	return python(append([]string{script, "--threads", strconv.Itoa(*threads)}, args...)...)
}

func python(args ...string) (r rivalResult) {
	cmd := exec.Command("python3", args...)
	cmd.Env = append(os.Environ(), "ORT_DISABLE_TELEMETRY=1")
	out := output(cmd)
	must(0, json.Unmarshal(out[bytes.LastIndexByte(out, '{'):], &r))
	return r
}

// read returns a file's examples, each text on one line.
func read(path string) []datasets.Example {
	examples := must(datasets.Read(datasets.Options{}, path)).Examples
	for i, e := range examples {
		examples[i].Text = strings.Join(strings.Fields(e.Text), " ")
	}
	return examples
}

func write(name string, examples []datasets.Example) string {
	var file bytes.Buffer
	path := filepath.Join(work, name)
	must(0, datasets.Write(&file, examples))
	return must(path, os.WriteFile(path, file.Bytes(), 0o600))
}
