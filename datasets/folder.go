package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/turnout-router/turnout/internal/display"
)

// readFolder reads a folder or a zip archive that is one data set.
func readFolder(folder fs.FS, name string, opts Options) (*table, error) {
	// An archive often wraps everything in one folder.
	for _, above := range []string{"", "*/"} {
		if files, _ := fs.Glob(folder, above+"intents/*_usersays_*.json"); len(files) > 0 {
			return readDialogflow(folder, name, files, opts)
		}
	}
	for _, dir := range []string{".", cmp.Or(opts.Split, "train")} {
		if _, err := fs.Stat(folder, path.Join(dir, "seq.in")); err == nil {
			return readParallelLines(folder, name, dir, opts)
		}
	}
	return nil, errors.New("this folder or archive is neither a Dialogflow export nor seq.in with label; name the data files in it (save other spreadsheets as .xlsx or CSV)")
}

func readDialogflow(folder fs.FS, name string, files []string, opts Options) (*table, error) {
	parse := func(file string) (n node, err error) {
		text, err := readTextFile(folder, file, opts.Encoding)
		if err == nil {
			n, err = parseJSON(text)
		}
		if err != nil {
			return n, inFile(file, err)
		}
		return n, nil
	}
	t := textAndLabel("Dialogflow", nil)
	t.rows = func(yield func(row, error) bool) {
		for _, file := range files {
			stem := file[:strings.LastIndex(file, "_usersays_")]
			// File names lose some characters, so the intent's own file knows best.
			about, err := parse(stem + ".json")
			phrases, phrasesErr := parse(file)
			if errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
			if err = cmp.Or(err, phrasesErr); err != nil {
				yield(row{}, err)
				return
			}
			intent := cmp.Or(about.get("name").text, path.Base(stem))
			if about.get("fallbackIntent").text == "true" {
				intent = OutOfScope
			}
			for _, phrase := range phrases.items {
				var text strings.Builder
				for _, piece := range phrase.get("data").items {
					text.WriteString(piece.get("text").text)
				}
				if !yield(row{cells: []string{text.String(), intent}, file: filepath.Join(name, file), line: phrase.line}, nil) {
					return
				}
			}
		}
	}
	return t, nil
}

// readParallelLines reads texts from seq.in and labels from the same lines of label.
func readParallelLines(folder fs.FS, name, dir string, opts Options) (*table, error) {
	files := []string{path.Join(dir, "seq.in"), path.Join(dir, "label")}
	var texts [2]string
	for i, file := range files {
		text, err := readTextFile(folder, file, opts.Encoding)
		if err != nil {
			return nil, inFile(file, err)
		}
		texts[i] = strings.TrimRight(text, "\r\n")
	}
	count := strings.Count(texts[0], "\n") + 1
	if labels := strings.Count(texts[1], "\n") + 1; labels != count {
		return nil, fmt.Errorf("%s has %s but %s has %d; each text needs its label on the same line", files[0], display.Count(count, "line"), files[1], labels)
	}
	t := textAndLabel("seq.in and label", func(yield func(row, error) bool) {
		rest := texts
		for line := 1; line <= count; line++ {
			var cells [2]string
			for i := range cells {
				cells[i], rest[i], _ = strings.Cut(rest[i], "\n")
			}
			if !yield(row{cells: slices.Clone(cells[:]), file: filepath.Join(name, files[0]), line: line}, nil) {
				return
			}
		}
	})
	if dir != "." {
		t.notes = []string{"read only the " + dir + " folder"}
	}
	return t, nil
}

func readTextFile(folder fs.FS, name, encoding string) (string, error) {
	file, err := folder.Open(name)
	if err != nil {
		return "", withoutPath(err)
	}
	defer func() { _ = file.Close() }()
	decoded, err := decode(file, encoding)
	if err != nil {
		return "", err
	}
	return readWhole(decoded, fileSize)
}
