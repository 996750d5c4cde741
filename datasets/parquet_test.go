package datasets

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// arrowFile returns a file that pyarrow wrote with the given compression.
func arrowFile(t testing.TB, compression string) string {
	data, err := os.ReadFile("testdata/" + compression + ".parquet")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestReadParquetFromArrow(t *testing.T) {
	for _, compression := range []string{"none", "lz4"} {
		set := mustRead(t, Options{Stdin: strings.NewReader(arrowFile(t, compression))}, "-")
		if got := pairs(set.Examples); !slices.Equal(got, []string{"my bag=x|y", "rain=oos", "my bag=x"}) {
			t.Errorf("%s: got %q from %v", compression, got, set.Sources[0])
		}
	}
}

// The five bytes make a huge number of whatever count or size they fall on.
func TestDamagedParquetTakesLittleMemory(t *testing.T) {
	for _, compression := range []string{"none", "lz4"} {
		whole := arrowFile(t, compression)
		for i := range whole {
			data := []byte(whole)
			copy(data[i:], "\xfe\xff\xff\xff\x07")
			if used := allocated(func() { _, _ = Read(Options{Stdin: bytes.NewReader(data)}, "-") }); used > 20 {
				t.Fatalf("%s: damage at byte %d took %d MiB", compression, i, used)
			}
		}
	}
}

func TestReadParquetWithClassNames(t *testing.T) {
	type record struct {
		Text  string `parquet:"text"`
		Label int64  `parquet:"label"`
	}
	var data bytes.Buffer
	names := parquet.KeyValueMetadata("huggingface", `{"info": {"features": {"label": {"names": ["x", "y"], "_type": "ClassLabel"}}}}`)
	if err := parquet.Write(&data, []record{{"a", 1}, {"b", -1}, {"c", 0}}, names); err != nil {
		t.Fatal(err)
	}
	set := mustRead(t, Options{Stdin: &data}, "-")
	if got := pairs(set.Examples); !slices.Equal(got, []string{"a=y", "c=x"}) || len(set.Sources[0].Notes) != 1 {
		t.Errorf("got %q from %v", got, set.Sources[0])
	}
}

func TestParquetDictionaryBombIsRefusedInLittleMemory(t *testing.T) {
	type record struct {
		Text string `parquet:"text,dict"`
	}
	var data bytes.Buffer
	if err := parquet.Write(&data, slices.Repeat([]record{{strings.Repeat("a", 1<<16)}}, 17_000)); err != nil {
		t.Fatal(err)
	}
	var err error
	if used := allocated(func() { _, err = Read(Options{Stdin: &data}, "-") }); err == nil || !strings.Contains(err.Error(), "larger than the limit") || used > 20 {
		t.Errorf("got %v after allocating %d MB", err, used)
	}
}
