package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/turnout-router/turnout/benchmark"
	"github.com/turnout-router/turnout/internal/display"
	"github.com/turnout-router/turnout/internal/limits"
)

const (
	formatName    = "turnout-bench"
	formatVersion = 1
)

type stored struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	*benchmark.Result
}

// JSON writes the report that docs/report-format.md describes.
func JSON(w io.Writer, result *benchmark.Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(stored{formatName, formatVersion, result})
}

// ReadJSON reads what JSON wrote, in this release or an earlier one.
func ReadJSON(r io.Reader) (*benchmark.Result, error) {
	file, limited := stored{Result: &benchmark.Result{}}, &io.LimitedReader{R: r, N: limits.FileBytes}
	err := json.NewDecoder(limited).Decode(&file)
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("the report is larger than the limit of %s bytes: benchmark on fewer rows", display.Number(limits.FileBytes))
	case file.Format == formatName && file.Version > formatVersion:
		return nil, fmt.Errorf("the report has format version %d, and this build reads %d: upgrade turnout", file.Version, formatVersion)
	case err != nil || file.Format != formatName || file.Version < 1 || !consistent(file.Result):
		return nil, errors.New("it is not a whole JSON report: write one with `turnout bench --report FILE.json`")
	}
	return file.Result, nil
}

// consistent checks the references that a comparison with the report follows.
func consistent(r *benchmark.Result) bool {
	for _, m := range r.Routers {
		if m == nil || (m.Quality != nil) != (len(m.Decisions) > 0) || m.Quality != nil && m.Cost == nil {
			return false
		}
		if slices.ContainsFunc(m.Decisions, func(o benchmark.Outcome) bool { return o.Row < 0 || o.Row >= len(r.Rows) }) {
			return false
		}
	}
	lead := r.Router(r.Lead)
	return lead != nil && lead.Quality != nil
}
