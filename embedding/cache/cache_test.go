package cache

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/turnout-router/turnout/embedding"
	"github.com/turnout-router/turnout/embedding/embeddingtest"
	"pgregory.net/rapid"
)

// trigrams is a small lexical embedder that counts the texts it embeds.
type trigrams struct {
	id       embedding.Identity
	weights  uint32
	noise    float32
	embedded atomic.Int64
	before   func(embedded int64) error
}

func newTrigrams() *trigrams {
	return &trigrams{id: embedding.Identity{Backend: embedding.Ngram, Name: "trigrams", Dim: 384}}
}

func (e *trigrams) Identity() embedding.Identity { return e.id }

func (e *trigrams) vector(text string) embedding.Vector {
	values, padded := make([]float32, e.id.Dim), []byte(" "+text+" ")
	values[0] = e.noise
	for i := range len(text) {
		values[crc32.Update(e.weights, crc32.IEEETable, padded[i:i+3])%uint32(len(values))]++
	}
	length := float32(math.Sqrt(cosine(values, values)))
	for i := range values {
		values[i] /= length
	}
	return embedding.Vector{Values: values, Truncated: len(text) > 100}
}

func (e *trigrams) Embed(_ context.Context, texts []string) (vectors []embedding.Vector, err error) {
	if e.before != nil {
		if err := e.before(e.embedded.Load()); err != nil {
			return nil, err
		}
	}
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			return nil, embedding.ErrBlank
		}
		vectors = append(vectors, e.vector(text))
	}
	e.embedded.Add(int64(len(texts)))
	return vectors, nil
}

// tester is what testing.T, testing.B and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func requests(count int) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprintf("private request %d%s", i, strings.Repeat("!", i%100))
	}
	return texts
}

// run is one process's use of the cache. It requires the embedder's own vectors.
func run(t tester, dir string, e *trigrams, texts []string, prepare ...func(*Cache)) (embedded int, warnings []string) {
	t.Helper()
	c, err := Open(dir)
	check(t, err)
	c.Warn = func(err error) { warnings = append(warnings, err.Error()) }
	for _, step := range prepare {
		step(c)
	}
	before := e.embedded.Load()
	vectors, err := c.Wrap(e).Embed(context.Background(), texts)
	check(t, errors.Join(err, c.Close()))
	for i, text := range texts {
		if want := e.vector(text); !slices.Equal(vectors[i].Values, want.Values) || vectors[i].Truncated != want.Truncated {
			t.Fatalf("%q got another vector than the embedder's", text)
		}
	}
	return int(e.embedded.Load() - before), warnings
}

// expect requires a run to embed so many texts, and to give the one warning or, for "", none.
func expect(t tester, dir string, e *trigrams, texts []string, wantEmbedded int, wantWarning string, prepare ...func(*Cache)) {
	t.Helper()
	embedded, warnings := run(t, dir, e, texts, prepare...)
	if embedded != wantEmbedded || len(warnings) != min(1, len(wantWarning)) || !strings.Contains(fmt.Sprint(warnings), wantWarning) {
		t.Fatalf("embedded %d texts with the warnings %q, want %d and %q", embedded, warnings, wantEmbedded, wantWarning)
	}
}

// execute returns a step that runs SQL on the cache's own connection.
func execute(t tester, statement string) func(*Cache) {
	return func(c *Cache) {
		c.load(nil, 0)
		_, err := c.store.db.Exec(statement)
		check(t, err)
	}
}

func TestConformance(t *testing.T) {
	c, err := Open(t.TempDir())
	check(t, err)
	defer func() { check(t, c.Close()) }()
	c.Warn = func(err error) { t.Error(err) }
	embeddingtest.Run(t, c.Wrap(newTrigrams()))
}

func TestEachTextIsEmbeddedOnce(t *testing.T) {
	dir, texts := filepath.Join(t.TempDir(), "new folder #1 100%"), requests(1500)
	expect(t, dir, newTrigrams(), slices.Concat(texts[:1200], texts[:700]), 1200, "")
	expect(t, dir, newTrigrams(), texts, 300, "")
	expect(t, dir, newTrigrams(), texts, 0, "")
	if info, err := os.Stat(filepath.Join(dir, fileName)); err != nil || info.Size() < 1500*384*4 {
		t.Errorf("the vectors are not in the folder: %v, %v", info, err)
	}
}

func TestEveryPartOfTheIdentityCounts(t *testing.T) {
	dir := t.TempDir()
	for _, change := range []func(*embedding.Identity){
		func(*embedding.Identity) {},
		func(id *embedding.Identity) { id.Backend = embedding.Encoder },
		func(id *embedding.Identity) { id.Name = "x" },
		func(id *embedding.Identity) { id.Digest = "x" },
		func(id *embedding.Identity) { id.Prefix = "x" },
		func(id *embedding.Identity) { id.Dim = 8 },
	} {
		e := newTrigrams()
		change(&e.id)
		expect(t, dir, e, requests(5), 5, "")
	}
}

func TestTwoModelsUnderOneNameAreToldApart(t *testing.T) {
	dir, first, second := t.TempDir(), newTrigrams(), newTrigrams()
	first.id.Backend, second.id.Backend, second.weights = embedding.OpenAI, embedding.OpenAI, 1
	for _, want := range []int{5 + 1, 1} { // the one is the probe
		expect(t, dir, first, requests(5), want, "")
		expect(t, dir, second, requests(5), want, "")
	}

	first.noise = 0.001
	first.embedded.Store(0)
	c, err := Open(dir)
	check(t, err)
	defer func() { check(t, c.Close()) }()
	if _, err = c.Wrap(first).Embed(t.Context(), requests(5)); err != nil || first.embedded.Load() != 1 {
		t.Errorf("after a change in rounding %d texts were embedded (error %v)", first.embedded.Load(), err)
	}
}

func TestFilesArePrivateAndHoldNoText(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "cache")
	c, err := Open(dir)
	check(t, err)
	defer func() { check(t, c.Close()) }()
	_, err = c.Wrap(newTrigrams()).Embed(t.Context(), requests(10))
	check(t, err)
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range append(files, dir) {
		info, err := os.Stat(path)
		check(t, err)
		content, _ := os.ReadFile(path)
		if info.Mode()&0o077 != 0 && runtime.GOOS != "windows" || bytes.Contains(content, []byte("private")) {
			t.Errorf("%s has the mode %v or holds text", path, info.Mode())
		}
	}
}

func TestFailedRunKeepsItsChunks(t *testing.T) {
	dir, e, down := t.TempDir(), newTrigrams(), errors.New("down")
	e.before = func(embedded int64) error {
		if embedded == 2*localChunk {
			return down
		}
		return nil
	}
	c, err := Open(dir)
	check(t, err)
	if _, err := c.Wrap(e).Embed(t.Context(), requests(2*localChunk+9)); !errors.Is(err, down) {
		t.Errorf("got the error %v", err)
	}
	check(t, c.Close())
	expect(t, dir, newTrigrams(), requests(2*localChunk+9), 9, "")
}

func TestDamagedRowsAreEmbeddedAgain(t *testing.T) {
	dir := t.TempDir()
	expect(t, dir, newTrigrams(), requests(10), 10, "")
	expect(t, dir, newTrigrams(), requests(10), 4, "", execute(t, `
		UPDATE vectors SET record = zeroblob(length(record)) WHERE rowid = 1;
		UPDATE vectors SET record = substr(record, 5) WHERE rowid = 2;
		UPDATE vectors SET record = (SELECT record FROM vectors WHERE rowid = 9) WHERE rowid = 3;
		UPDATE vectors SET record = 7 WHERE rowid = 4`))
	expect(t, dir, newTrigrams(), requests(10), 0, "")
}

func TestDamagedFileIsReplaced(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, fileName), bytes.Repeat([]byte("junk"), 5000), 0o600))
	expect(t, dir, newTrigrams(), requests(100), 100, "has been replaced")
	check(t, os.Truncate(filepath.Join(dir, fileName), 40_000))
	expect(t, dir, newTrigrams(), requests(100), 100, "has been replaced")
	expect(t, dir, newTrigrams(), requests(100), 0, "")
}

func TestNoDamageIsMisread(t *testing.T) {
	dir, e, texts := t.TempDir(), newTrigrams(), requests(300)
	e.id.Dim = 8
	run(t, dir, e, texts)
	path := filepath.Join(dir, fileName)
	sound, err := os.ReadFile(path)
	check(t, err)
	rapid.Check(t, func(t *rapid.T) {
		file := bytes.Clone(sound)
		for range rapid.IntRange(1, 20).Draw(t, "changes") {
			page := file[8192*rapid.IntRange(0, len(file)/8192-1).Draw(t, "page"):]
			page[rapid.IntRange(0, 8191).Draw(t, "offset")] = rapid.Byte().Draw(t, "byte")
		}
		check(t, errors.Join(os.RemoveAll(path+"-wal"), os.WriteFile(path, file, 0o600)))
		if _, warnings := run(t, dir, e, texts); len(warnings) > 1 {
			t.Fatalf("warned %d times", len(warnings))
		}
	})
}

func TestUnusableCacheOnlyWarns(t *testing.T) {
	dir, texts := t.TempDir(), requests(2000)
	expect(t, dir, newTrigrams(), texts[:100], 100, "")
	expect(t, dir, newTrigrams(), texts, 1900, "full", execute(t, "PRAGMA max_page_count = 40"))
	expect(t, dir, newTrigrams(), texts, 1900, "readonly", execute(t, "PRAGMA query_only = ON"))
	expect(t, filepath.Join(dir, fileName, "under a file"), newTrigrams(), texts, 2000, "set TURNOUT_CACHE")
	expect(t, dir, newTrigrams(), texts[:100], 0, "")
}

// child starts this test binary again as another user of the cache.
func child(t *testing.T, dir, mode string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), "CACHE_TEST_DIR="+dir, "CACHE_TEST_MODE="+mode)
	return command
}

func TestProcessesShareTheCache(t *testing.T) {
	textsOf := func(process string) []string {
		texts := requests(2000)
		for i := range 1000 {
			texts[i] += process
		}
		return texts
	}
	if dir := os.Getenv("CACHE_TEST_DIR"); dir != "" {
		if _, warnings := run(t, dir, newTrigrams(), textsOf(os.Getenv("CACHE_TEST_MODE"))); len(warnings) > 0 {
			t.Fatal(warnings)
		}
		return
	}
	dir := t.TempDir()
	var all []string
	var processes []*exec.Cmd
	for _, name := range []string{"a", "b", "c", "d"} {
		process := child(t, dir, name)
		process.Stdout = t.Output()
		check(t, process.Start())
		all, processes = append(all, textsOf(name)...), append(processes, process)
	}
	for _, process := range processes {
		check(t, process.Wait())
	}
	expect(t, dir, newTrigrams(), all, 0, "")
}

func TestKilledProcessKeepsItsChunks(t *testing.T) {
	texts := requests(4 * localChunk)
	if dir := os.Getenv("CACHE_TEST_DIR"); dir != "" {
		e := newTrigrams()
		e.before = func(embedded int64) error {
			if embedded == 3*localChunk { // two chunks are saved, and the third is being saved
				fmt.Println("ready")
				<-t.Context().Done()
			}
			return nil
		}
		run(t, dir, e, texts)
		return
	}
	dir := t.TempDir()
	process := child(t, dir, "")
	out, err := process.StdoutPipe()
	check(t, errors.Join(err, process.Start()))
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, errors.Join(err, process.Process.Kill()))
	_ = process.Wait()
	expect(t, dir, newTrigrams(), texts[:2*localChunk], 0, "")
	run(t, dir, newTrigrams(), texts)
}

func FuzzRecord(f *testing.F) {
	f.Add(appendRecord(nil, key{1}, embedding.Vector{Values: []float32{0.6, -0.8}, Truncated: true}), uint(3))
	f.Fuzz(func(t *testing.T, record []byte, bit uint) {
		vector := parseRecord(record, key{1}, 2)
		if vector.Values == nil {
			return
		}
		if again := appendRecord(nil, key{1}, vector); !bytes.Equal(again[:8], record[:8]) {
			t.Errorf("%x came back as %x", record, again)
		}
		flipped := bytes.Clone(record)
		flipped[bit/8%uint(len(record))] ^= 1 << (bit % 8)
		if misread := []embedding.Vector{parseRecord(flipped, key{1}, 2), parseRecord(record, key{2}, 2)}; !reflect.DeepEqual(misread, make([]embedding.Vector, 2)) {
			t.Errorf("a changed bit or key gave %v", misread)
		}
	})
}

// The times include the fake embedder's, which the "unusable" case shows alone.
func BenchmarkEmbed(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		texts, warm := requests(count), b.TempDir()
		run(b, warm, newTrigrams(), texts)
		for name, dir := range map[string]func() string{
			"empty":    b.TempDir,
			"warm":     func() string { return warm },
			"unusable": func() string { return filepath.Join(warm, fileName) },
		} {
			b.Run(fmt.Sprint(name, count), func(b *testing.B) {
				for b.Loop() {
					run(b, dir(), newTrigrams(), texts)
				}
			})
		}
	}
}
