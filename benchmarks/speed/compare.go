//go:build unix

package main

import (
	"context"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/datasets"
	"github.com/turnout-router/turnout/router"
)

var everyRow = []string{"--rungs", "embedding", "--head", "logistic"}

func modelFile() string { return filepath.Join(work, "model.turnout") }

func train(file string, flags ...string) (elapsed, megabytes float64) {
	return run(turnout(append([]string{"train", file, "-o", modelFile()}, flags...)...))
}

// routers compares text in, decision out.
func routers() {
	t := newTable()
	names, peaks := []string{"banking77/train", "banking77/train_10", "clinc150/train", "clinc150/train_10"}, map[string][]float64{}
	var starts []float64
	for range *rounds {
		for _, name := range names {
			file, test := data(name), data(path.Dir(name)+"/test")
			peer, rows := rival(filepath.Join(*shared, "peers/pipeline.py"), file, test), read(test)
			elapsed, _ := train(file)
			t.add(name+": train, s", elapsed, peer.Train)
			peak := decide(t, name+": default", rows, peer)
			if peaks[name] = append(peaks[name], peak); name != "banking77/train" {
				continue
			}
			// Go's runtime wakes a thread of its own at each write to the pipe, so a caller without one is timed too.
			caller := python(append([]string{"benchmarks/peers/converse.py", test}, turnout("route", modelFile()).Args...)...)
			t.add(name+": default, stdin, one text from Python, ms", caller.Median, peer.Median)
			for range 5 {
				elapsed, _ = run(turnout("route", modelFile(), "a request that only the encoder can judge"))
				starts = append(starts, 1000*elapsed)
			}
			elapsed, _ = train(file, "--head", "logistic")
			t.add(name+": train --head logistic, s", elapsed, peer.Train)
			train(file, everyRow...)
			decide(t, name+": encoder on every row", rows, peer)
		}
	}
	t.print()
	fmt.Printf("\nbanking77's default model: %.0f ms from process start to the first decision.\n", median(starts))
	for _, name := range names {
		fmt.Printf("%s: route --input peaks at %.0f MB resident.\n", name, slices.Max(peaks[name]))
	}
	fmt.Printf("One text on stdin includes the pipes, which take %.3f ms with cat.\n", converse(exec.Command("cat"), datasets.Texts(read(data("banking77/test")))))
}

// decide times the model through the Go API and through `route`, whose peak memory it returns.
func decide(t *table, name string, rows []datasets.Example, peer rivalResult) (megabytes float64) {
	r, texts := must(router.Load(modelFile())), datasets.Texts(rows)
	t.add(name+", API, texts/s", float64(len(texts))/seconds(func() { must(r.RouteAll(context.Background(), texts)) }), peer.Rate)
	t.add(name+", API, one text, ms", medianMilliseconds(texts, func(text string) { must(r.Route(context.Background(), text)) }), peer.Median)
	// The command's time includes its start, which the rival's does not, so it gets the rows three times over.
	rows = slices.Repeat(rows, 3)
	elapsed, megabytes := run(turnout("route", modelFile(), "--input", write("input.csv", rows)))
	t.add(name+", --input, texts/s", float64(len(rows))/elapsed, peer.Rate)
	piped := turnout("route", modelFile())
	piped.Stdin = strings.NewReader(strings.Join(datasets.Texts(rows), "\n"))
	elapsed, _ = run(piped)
	t.add(name+", stdin, texts/s", float64(len(rows))/elapsed, peer.Rate)
	t.add(name+", stdin, one text, ms", converse(turnout("route", modelFile()), texts), peer.Median)
	return megabytes
}

// encoders runs the encoder on every row. Here the rival stops at the vector, and turnout goes on to the decision.
func encoders() {
	t := newTable()
	const rows = 1000
	for range *rounds {
		peer := filepath.Join(*shared, "peers/speed.py")
		short := every(read(data("banking77/test")), rows)
		train(data("banking77/train_10"), everyRow...)
		decide(t, "short texts", short, rival(peer, write("short.csv", short), "ort-int8"))
		long := lengthened(read(data("banking77/test")), 128)
		decide(t, "128 tokens", long, rival(peer, write("long.csv", long), "ort-int8"))
		russian := every(read(data("ru-chatbot/test")), rows)
		train(data("ru-chatbot/train"), everyRow...)
		decide(t, "multilingual", russian, rival("benchmarks/peers/multilingual.py", peer, write("russian.csv", russian)))
	}
	t.print()
}

func every(rows []datasets.Example, n int) (picked []datasets.Example) {
	for i := range n {
		picked = append(picked, rows[i*len(rows)/n])
	}
	return picked
}

// lengthened joins rows of one intent into texts of about the given number of tokens.
func lengthened(rows []datasets.Example, tokens int) (long []datasets.Example) {
	m := must(router.Load(modelFile())).Model()
	var joined datasets.Example
	for _, row := range rows {
		if !slices.Equal(joined.Intents, row.Intents) {
			joined = datasets.Example{Intents: row.Intents}
		}
		for word := range strings.FieldsSeq(row.Text) {
			if joined.Text = strings.TrimSpace(joined.Text + " " + word); len(m.Tokenize(joined.Text).IDs) >= tokens {
				long, joined.Text = append(long, joined), ""
				break
			}
		}
	}
	return long
}
