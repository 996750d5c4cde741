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
	if err := checkFooter(data); err != nil {
		return nil, damaged(err)
	}
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged(err)
	}
	if file.NumRows() > limits.Rows {
		return nil, errTooManyRows
	}
	if err := checkPages(file, data); err != nil {
		return nil, err
	}
	if err := checkUnpackedSize(file); err != nil {
		return nil, err
	}
	t = &table{format: "Parquet", header: []string{}}
	// Hugging Face datasets keeps the names of numeric labels here. Without them they stay numbers.
	metadata, _ := file.Lookup("huggingface")
	about, _ := parseJSON(metadata)
	var columns []parquetColumn
	for _, path := range file.Schema().Columns() {
		name, _, isList := strings.Cut(strings.Join(path, "."), ".list.")
		feature := about.get("info").get("features").get(name)
		if inner := feature.get("feature"); inner.kind == mapping {
			feature = inner
		}
		c := parquetColumn{classes: feature.get("names").items, emptyLevel: -1}
		if isList {
			if c.emptyLevel = 0; file.Root().Column(path[0]).Optional() {
				c.emptyLevel = 1
			}
		}
		t.header, columns = append(t.header, name), append(columns, c)
	}
	rows, err := collectAll(func(yield func(row, error) bool) {
		reader := parquet.NewReader(file)
		defer func() { _ = reader.Close() }()
		batch := make([]parquet.Row, 256)
		for line := 1; ; {
			n, err := reader.ReadRows(batch)
			for _, values := range batch[:n] {
				r := parquetRow(values, columns)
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
	})
	if err == nil && int64(len(rows)) != file.NumRows() {
		err = damaged(fmt.Errorf("%d of its %d rows can be read", len(rows), file.NumRows()))
	}
	t.rows = sliceRows(rows)
	return t, err
}

type parquetColumn struct {
	classes []node
	// emptyLevel is the definition level of an empty list, or -1.
	emptyLevel int
}

func parquetRow(values parquet.Row, columns []parquetColumn) row {
	r := row{cells: make([]string, len(columns))}
	for _, value := range values {
		i, c := value.Column(), columns[value.Column()]
		if value.IsNull() {
			if value.DefinitionLevel() == c.emptyLevel {
				r.cells[i] = "[]"
			}
			continue
		}
		cell := strings.ToValidUTF8(value.String(), "\uFFFD")
		if value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64 {
			r.literals |= 1 << i
			if n, _ := strconv.Atoi(cell); n >= 0 && n < len(c.classes) {
				cell = c.classes[n].text
			} else if c.classes != nil {
				cell = "" // -1 stands for no label
			}
		}
		if r.cells[i] == "" {
			r.cells[i] = cell
		} else if len(r.cells[i]) <= limits.TextBytes {
			r.cells[i] += "|" + cell
		}
	}
	return r
}
