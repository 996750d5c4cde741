package datasets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/turnout-router/turnout/internal/limits"
)

// readParquet reads each leaf of the schema as a column, a list as "a|b". A row's line is its number.
func readParquet(data []byte) (t *table, err error) {
	defer recoverDamage(&err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	if file.NumRows() > limits.Rows {
		return nil, errTooManyRows
	}
	var size int64
	for _, group := range file.Metadata().RowGroups {
		if size += min(max(group.TotalByteSize, 0), limits.FileBytes+1); size > limits.FileBytes {
			return nil, fmt.Errorf("unpacked, %w", errTooLarge)
		}
	}
	t = &table{format: "Parquet", header: []string{}}
	for _, path := range file.Schema().Columns() {
		name, _, _ := strings.Cut(strings.Join(path, "."), ".list.")
		t.header = append(t.header, name)
	}
	classes := classNames(file, t.header)
	rows, err := collectExcept(func(yield func(row, error) bool) {
		reader := parquet.NewReader(file)
		defer reader.Close()
		batch := make([]parquet.Row, 256)
		for line := 1; ; {
			n, err := reader.ReadRows(batch)
			for _, values := range batch[:n] {
				r := parquetRow(values, classes)
				r.line = line
				if line++; !yield(r, nil) {
					return
				}
			}
			if err != nil && !errors.Is(err, io.EOF) {
				yield(row{}, damaged(err))
			}
			if err != nil || n == 0 {
				return
			}
		}
	}, func(row) bool { return false })
	t.rows = sliceRows(rows)
	return t, err
}

func parquetRow(values parquet.Row, classes [][]node) row {
	r := row{cells: make([]string, len(classes))}
	for _, value := range values {
		if value.IsNull() {
			continue
		}
		column, cell := value.Column(), value.String()
		if value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64 {
			r.literals |= 1 << column
			if n, _ := strconv.Atoi(cell); n >= 0 && n < len(classes[column]) {
				cell = classes[column][n].text
			} else if classes[column] != nil {
				cell = "" // -1 stands for no label
			}
		}
		if r.cells[column] == "" {
			r.cells[column] = strings.ToValidUTF8(cell, "\uFFFD")
		} else if len(r.cells[column]) <= limits.TextBytes {
			r.cells[column] += "|" + cell
		}
	}
	return r
}

// classNames returns for each column the names that Hugging Face datasets keeps for its numbers.
func classNames(file *parquet.File, header []string) [][]node {
	metadata, _ := file.Lookup("huggingface")
	about, _ := parseJSON(metadata) // without names the labels stay numbers
	classes := make([][]node, len(header))
	for i, name := range header {
		feature := about.get("info").get("features").get(name)
		if inner := feature.get("feature"); inner.kind == mapping {
			feature = inner
		}
		classes[i] = feature.get("names").items
	}
	return classes
}
