//go:build unix

// Command speed times turnout beside ONNX Runtime int8 with logistic
// regression, in one run, and prints the tables of docs/performance.md.
// It needs ../shared, and a python3 with ../shared/peers/requirements.txt.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/kernels"
)

var (
	shared  = flag.String("shared", "../shared", "the folder with data/ and peers/")
	threads = flag.Int("threads", runtime.NumCPU(), "threads for each side")
	rounds  = flag.Int("rounds", 3, "times that each side is measured, in turn; the median is printed")
	only    = flag.String("only", "routers,encoders,scale", "the parts to run")
	// work holds the binary, the models and the generated files.
	work string
)

func main() {
	flag.Parse()
	runtime.GOMAXPROCS(*threads)
	work = must(os.MkdirTemp("", "speed"))
	defer func() { _ = os.RemoveAll(work) }()
	output(exec.Command("go", "build", "-o", work, "./cmd/turnout"))
	fmt.Printf("%d threads, %s kernels, median of %d rounds\n", *threads, kernels.Path(), *rounds)
	parts := map[string]func(){"routers": routers, "encoders": encoders, "scale": scale}
	for name := range strings.SplitSeq(*only, ",") {
		if parts[name] == nil {
			log.Panicf("there is no part %q", name)
		}
		parts[name]()
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func data(name string) string { return filepath.Join(*shared, "data", name+".csv") }

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// A table gathers both sides' figures by row, over the rounds.
type table struct {
	rows        []string
	ours, rival map[string][]float64
}

func newTable() *table { return &table{ours: map[string][]float64{}, rival: map[string][]float64{}} }

// add takes a row's name, which ends in its unit.
func (t *table) add(row string, ours, rival float64) {
	if t.ours[row] == nil {
		t.rows = append(t.rows, row)
	}
	t.ours[row], t.rival[row] = append(t.ours[row], ours), append(t.rival[row], rival)
}

func (t *table) print() {
	fmt.Print("\n| Work | turnout | Rival | Ratio |\n| --- | ---: | ---: | ---: |\n")
	for _, row := range t.rows {
		ours, rival := median(t.ours[row]), median(t.rival[row])
		if strings.HasSuffix(row, "texts/s") {
			fmt.Printf("| %s | %.0f | %.0f | %.1fx |\n", row, ours, rival, ours/rival)
		} else {
			fmt.Printf("| %s | %.3g | %.3g | %.1fx |\n", row, ours, rival, rival/ours)
		}
	}
}
