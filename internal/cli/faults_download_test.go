//go:build unix

package cli

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/turnout-router/turnout/internal/testenv"
)

const (
	tinyTraining  = "train rows.csv --embedder acme/tiny --head centroid --rungs embedding"
	tinyTokenizer = `{"normalizer": {"type": "BertNormalizer"}, "pre_tokenizer": {"type": "BertPreTokenizer"},
		"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
		"model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
			"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "parcel": 3, "order": 4, "money": 5, "refund": 6}}}`
)

// A tinyHub serves a tiny encoder under any name.
type tinyHub struct {
	// model is what tinyTraining writes when nothing goes wrong.
	model []byte
	// sent counts the bytes of files that went out.
	sent atomic.Int64
	// pause, if set, is called before each answer and half way through each file.
	pause atomic.Pointer[func()]
}

// newTinyHub moves to a folder where tinyTraining has run, and then empties the model cache.
func newTinyHub(t *testing.T) *tinyHub {
	t.Helper()
	files := map[string][]byte{"tokenizer.json": []byte(tinyTokenizer), "sentence_bert_config.json": []byte(`{"max_seq_length": 8}`)}
	for _, name := range []string{"config.json", "model.safetensors"} {
		files[name] = contents(t, filepath.Join(testenv.Root(), "embedding/encoder/tune/testdata/bert", name))
	}
	h := &tinyHub{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.wait()
		file := files[path.Base(r.URL.Path)]
		if file == nil || strings.Contains(r.URL.Path, "Pooling") {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("X-Repo-Commit", strings.Repeat("a", 40))
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(file)))
		http.ServeContent(halves{w, h}, r, "", time.Time{}, bytes.NewReader(file))
	}))
	t.Cleanup(server.Close)
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": "hub", "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "TURNOUT_CACHE": "cache",
	} {
		t.Setenv(name, value)
	}
	faultCheck(t, os.WriteFile("rows.csv", []byte(fourRows), 0o600))
	succeeds(t, tinyTraining)
	h.model = contents(t, "model.turnout")
	faultCheck(t, os.RemoveAll("hub"))
	return h
}

func (h *tinyHub) wait() {
	if pause := h.pause.Load(); pause != nil {
		(*pause)()
	}
}

// halves sends each piece of a file in two.
type halves struct {
	http.ResponseWriter
	hub *tinyHub
}

func (w halves) Write(piece []byte) (int, error) {
	w.hub.sent.Add(int64(len(piece)))
	first, _ := w.ResponseWriter.Write(piece[:len(piece)/2])
	w.ResponseWriter.(http.Flusher).Flush()
	w.hub.wait()
	rest, err := w.ResponseWriter.Write(piece[first:])
	return first + rest, err
}

// trains requires a run to write the right model and to leave no partial file.
func (h *tinyHub) trains(t *testing.T) string {
	t.Helper()
	faultCheck(t, os.Remove("model.turnout"))
	out := succeeds(t, tinyTraining)
	if left := partialFiles(); !bytes.Equal(h.model, contents(t, "model.turnout")) || left != nil {
		t.Errorf("the model differs, or %v are left:\n%s", left, out)
	}
	return out
}

func partialFiles() []string {
	names, _ := filepath.Glob(filepath.Join(os.Getenv("HF_HUB_CACHE"), "*", "blobs", "*.incomplete"))
	return names
}

// signalAt runs tinyTraining and signals it at the hub's nth pause. It returns nil if the run had fewer.
func (h *tinyHub) signalAt(t *testing.T, n int64, signal syscall.Signal) *exec.Cmd {
	t.Helper()
	var pauses atomic.Int64
	reached, ended := make(chan struct{}), make(chan struct{})
	h.pause.Store(new(func() {
		if pauses.Add(1) == n {
			close(reached)
			<-ended
		}
	}))
	defer h.pause.Store(nil)
	cmd := process(t, tinyTraining)
	faultCheck(t, cmd.Start())
	go func() { _ = cmd.Wait(); close(ended) }()
	select {
	case <-ended:
		return nil
	case <-reached:
	}
	time.Sleep(20 * time.Millisecond) // for the bytes to reach the disk
	faultCheck(t, cmd.Process.Signal(signal))
	<-ended
	return cmd
}

func TestADownloadSurvivesAKillOrCtrlCAtEveryStep(t *testing.T) {
	hub := newTinyHub(t)
	for signal, want := range map[syscall.Signal]string{syscall.SIGKILL: "signal: killed", syscall.SIGINT: "exit status 130"} {
		var midFile int
		for n := int64(1); ; n++ {
			faultCheck(t, os.RemoveAll("hub"))
			cmd := hub.signalAt(t, n, signal)
			if cmd == nil {
				break
			}
			if cmd.ProcessState.String() != want || !bytes.Equal(hub.model, contents(t, "model.turnout")) {
				t.Errorf("%v at step %d: %v, or the old model changed", signal, n, cmd.ProcessState)
			}
			midFile += len(partialFiles())
			hub.trains(t)
		}
		if midFile < 4 {
			t.Errorf("%v came during only %d downloads of the 4 files", signal, midFile)
		}
	}
}

func TestRunsAtOnceDownloadEachFileOnce(t *testing.T) {
	hub := newTinyHub(t)
	once := hub.sent.Swap(0)
	hub.pause.Store(new(func() { time.Sleep(10 * time.Millisecond) }))
	together(t, tinyTraining)
	if hub.trains(t); hub.sent.Load() != once {
		t.Errorf("%d bytes were sent, and the files hold %d", hub.sent.Load(), once)
	}
}
