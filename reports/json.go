package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/turnout-router/turnout/benchmark"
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

var errTooLarge = fmt.Errorf("the report is larger than the limit of %d GiB: benchmark on fewer rows", limits.FileBytes>>30)

// ReadJSON reads what JSON wrote, in this release or an earlier one.
func ReadJSON(r io.Reader) (*benchmark.Result, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > limits.FileBytes {
			return nil, errTooLarge
		}
	}
	file, limited := stored{Result: &benchmark.Result{}}, &io.LimitedReader{R: r, N: limits.FileBytes + 1}
	err := json.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop))).Decode(&file)
	switch {
	case limited.N == 0:
		return nil, errTooLarge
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
