package model

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/turnout-router/turnout/internal/tensors"
)

func fixtures(t testing.TB) (files [][]byte) {
	t.Helper()
	paths, _ := filepath.Glob("../testdata/v1/*.turnout")
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		t.Fatal("no fixtures")
	}
	return files
}

func TestAFileIsReadWhole(t *testing.T) {
	for _, file := range fixtures(t) {
		var again bytes.Buffer
		// An embedded file can start at an odd address.
		m, err := Parse(append([]byte{0}, file...)[1:])
		if err = errors.Join(err, m.Write(&again)); err != nil || !bytes.Equal(again.Bytes(), file) {
			t.Errorf("written again, the file differs: %v", err)
		}
	}
}

func TestACutOrAlteredFileIsRefused(t *testing.T) {
	files := fixtures(t)
	rapid.Check(t, func(t *rapid.T) {
		file := slices.Clone(rapid.SampledFrom(files).Draw(t, "file"))
		at := rapid.OneOf(rapid.IntRange(0, 4000), rapid.IntRange(0, len(file)-1)).Draw(t, "at")
		if _, err := Parse(file[:at]); err == nil {
			t.Fatal("a cut file was read")
		}
		original := slices.Clone(file)
		file[at] ^= rapid.ByteMin(1).Draw(t, "flip")
		// JSON may say the same in another way, as with other white space.
		var again bytes.Buffer
		if m, err := Parse(file); err == nil && (m.Write(&again) != nil || !bytes.Equal(again.Bytes(), original)) {
			t.Fatal("an altered file was misread")
		}
	})
}

func TestANewerFormatAsksForAnUpgrade(t *testing.T) {
	file := bytes.Replace(fixtures(t)[0], []byte(`"version":"1"`), []byte(`"version":"2"`), 1)
	if _, err := Parse(file); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

// Reseal gives an altered file a right checksum, so that fuzzing reaches the checks behind it.
func Reseal(file []byte) []byte {
	set, metadata, err := tensors.Parse(file)
	if err != nil || metadata == nil {
		return file
	}
	metadata["checksum"] = checksum(metadata["manifest"], set)
	var sealed bytes.Buffer
	if set.Write(&sealed, metadata) != nil {
		return file
	}
	return sealed.Bytes()
}

// Fixtures is for the package's external tests.
var Fixtures = fixtures

func TestForeignScript(t *testing.T) {
	m := &Model{Scripts: ScriptsIn([]string{"hello", "こんにちは", "560001"})}
	for text, want := range map[string]string{
		"héllo 世界": "", "how to say да": "", "42": "", "привет bot": "Cyrillic", "γεια": "Greek", "?!": Punctuation, "👍!": Symbols,
	} {
		if got := m.ForeignScript(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
