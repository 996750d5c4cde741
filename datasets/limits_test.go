package datasets

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/turnout-router/turnout/internal/limits"
)

func TestOversizedFileIsRefusedUnread(t *testing.T) {
	for name, start := range map[string]string{"a.json": "[\n", "a.yaml": "x:\n", "a.xlsx": "PK\x03\x04", "a.parquet": "PAR1\x15"} {
		path := writeFile(t, name, start)
		if err := os.Truncate(path, limits.FileBytes+1); err != nil { // a hole, which takes no disk
			t.Fatal(err)
		}
		var labelled, traffic error
		used := allocated(func() {
			_, labelled = Read(Options{}, path)
			for _, err := range Requests(Options{}, path) {
				traffic = err
			}
		})
		if strings.Count(fmt.Sprint(labelled, traffic), "larger than the limit") != 2 || used > 5 {
			t.Errorf("%s: got %v and %v after allocating %d MiB", name, labelled, traffic, used)
		}
	}
}

func TestTooManyJSONValuesAreRefusedInLittleMemory(t *testing.T) {
	text := "[" + strings.Repeat("0,", maxNodes) + "0]"
	var err error
	if used := allocated(func() { _, err = parseJSON(text) }); !errors.Is(err, errTooManyValues) || used > 50 {
		t.Errorf("got %v after allocating %d MiB", err, used)
	}
}

func TestHugeLineIsSkippedInLittleMemory(t *testing.T) {
	in := io.MultiReader(strings.NewReader("text,label\n\""), io.LimitReader(endless('x'), 50<<20), strings.NewReader("\",x\nb,y\n"))
	var set *Set
	used := allocated(func() { set = mustRead(t, Options{Stdin: in}, "-") })
	if got := fmt.Sprint(pairs(set.Examples), set.Sources[0]); !strings.HasPrefix(got, "[b=y]") || !strings.Contains(got, "size limit") || used > 20 {
		t.Errorf("got %s after allocating %d MiB", got, used)
	}
}
