package datasets

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/turnout-router/turnout/internal/limits"
)

// A merge is a cell that is merged with those below it, from row first to row last.
type merge struct {
	column, first, last int
	value               string
}

// maxHeldElements bounds the XML that is held whole, such as the workbook's texts and styles.
const maxHeldElements = maxNodes / 2

// A workbookScan streams a workbook's XML before excelize reads it. That library takes
// a wrong checksum or broken XML for the end of a sheet, and lists merged cells only by loading the sheet whole.
type workbookScan struct {
	sheets  map[string]string  // a sheet's id by its name
	targets map[string]string  // a file's name by its id
	merges  map[string][]merge // by file name
	held    int
}

// scanWorkbook refuses a damaged or oversized workbook, and returns the merged cells by sheet.
func scanWorkbook(archive *zip.Reader) (map[string][]merge, error) {
	s := workbookScan{sheets: map[string]string{}, targets: map[string]string{}, merges: map[string][]merge{}}
	for _, file := range archive.File {
		dir, name := path.Split(file.Name)
		if name == "workbook.xml.rels" || path.Ext(name) == ".xml" && name != "calcChain.xml" && (dir == "xl/" || dir == "xl/worksheets/") {
			if err := s.scan(file, name, dir == "xl/worksheets/"); err != nil {
				return nil, err
			}
		}
	}
	bySheet := map[string][]merge{}
	for sheet, id := range s.sheets {
		bySheet[sheet] = s.merges[s.targets[id]]
	}
	return bySheet, nil
}

func (s *workbookScan) scan(file *zip.File, name string, isSheet bool) error {
	r, err := file.Open()
	if err != nil {
		return damaged(err)
	}
	defer func() { _ = r.Close() }()
	decoder := xml.NewDecoder(r)
	decoder.CharsetReader = func(encoding string, r io.Reader) (io.Reader, error) { return decode(r, encoding) }
	for depth := 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return damaged(fmt.Errorf("%s: %w", name, err))
		}
		switch element := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			if depth++; depth > limits.Nesting {
				return damaged(fmt.Errorf("%s is nested too deeply", name))
			}
			if !isSheet || element.Name.Local == "mergeCell" {
				s.note(name, element)
			}
			if s.held > maxHeldElements {
				return errors.New("the workbook has too many different texts, styles or merged cells; save the sheet as CSV")
			}
		}
	}
}

func (s *workbookScan) note(file string, element xml.StartElement) {
	attribute := func(name string) string {
		for _, a := range element.Attr {
			if a.Name.Local == name {
				return a.Value
			}
		}
		return ""
	}
	s.held++
	switch element.Name.Local {
	case "sheet":
		s.sheets[attribute("name")] = attribute("id")
	case "Relationship":
		s.targets[attribute("Id")] = path.Base(attribute("Target"))
	case "mergeCell":
		from, to, _ := strings.Cut(attribute("ref"), ":")
		column, first, _ := excelize.CellNameToCoordinates(from)
		if _, last, _ := excelize.CellNameToCoordinates(to); column > 0 && last > first {
			s.merges[file] = append(s.merges[file], merge{column: column - 1, first: first, last: last})
		}
	}
}
