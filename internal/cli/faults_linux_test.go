package cli

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/turnout-router/turnout/internal/testenv"
)

// failsWith requires a command to fail with the given words.
func failsWith(t *testing.T, cmd *exec.Cmd, words string) {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != exitFailure || !strings.Contains(stderr.String(), words) {
		t.Errorf("%s: %v, and no %q in:\n%s", cmd, cmd.ProcessState, words, &stderr)
	}
}

// killOn runs a command, and has the kernel kill it at the first such inotify event in dir. It reports whether one came.
func killOn(t *testing.T, arguments, dir string, event uint32) bool {
	t.Helper()
	// The shell waits for its input to end, so that the watch comes first.
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "read _; exec turnout "+arguments)
	gate, err := cmd.StdinPipe()
	faultCheck(t, errors.Join(err, cmd.Start()))
	watch, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	faultCheck(t, err)
	defer func() { _ = unix.Close(watch) }()
	for _, setting := range [][2]int{{unix.F_SETOWN, cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		_, err = unix.FcntlInt(uintptr(watch), setting[0], setting[1])
		faultCheck(t, err)
	}
	_, err = unix.InotifyAddWatch(watch, dir, event)
	faultCheck(t, errors.Join(err, gate.Close()))
	_ = cmd.Wait()
	return signalOf(cmd) == syscall.SIGKILL
}

func TestKillsWhileWritingLeaveWholeFilesAndNoPile(t *testing.T) {
	type step struct {
		dir   string
		event uint32
	}
	file := []step{{".", unix.IN_CREATE}, {".", unix.IN_MODIFY}, {".", unix.IN_CLOSE_WRITE}, {".", unix.IN_MOVED_TO}}
	// An export is begun, put in place, and then the old one is removed.
	folder := []step{{".", unix.IN_CREATE}, {".", unix.IN_MOVED_TO}, {"onnx", unix.IN_DELETE}}
	faultFolder(t)
	for _, w := range writers {
		succeeds(t, w.arguments)
		old, steps := contents(t, w.output), file
		if w.output == "onnx" {
			steps = folder
		}
		for i, s := range steps {
			if !killOn(t, w.arguments, s.dir, s.event) || !w.whole(old, contents(t, w.output)) || len(litter()) > 1 {
				t.Errorf("%s at step %d: not killed, damaged, or beside %v", w.output, i, litter())
			}
		}
		if succeeds(t, w.arguments); litter() != nil {
			t.Errorf("left behind: %v", litter())
		}
	}
}

func TestAFullDiskLeavesTheOldFiles(t *testing.T) {
	disk := testenv.NewDisk(t)
	t.Chdir(disk.Dir)
	t.Setenv("TURNOUT_CACHE", "cache")
	faultCheck(t, writeSample("."))
	for _, w := range writers {
		succeeds(t, w.arguments)
		old := contents(t, w.output)
		for _, room := range []int{0, len(old) / 2} {
			disk.Leave(room)
			failsWith(t, process(t, w.arguments), "turnout: cannot write "+w.output+": no space left on device")
			if !bytes.Equal(old, contents(t, w.output)) || litter() != nil {
				t.Errorf("with room for %d bytes, %s changed or lies beside %v", room, w.output, litter())
			}
		}
		disk.Clear()
		succeeds(t, w.arguments)
	}
}

func TestOutputToAFullDiskIsAFailure(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer full.Close()
	faultFolder(t)
	faultCheck(t, os.WriteFile("requests.txt", []byte("do you sell gift cards\nis there a student rate\n"), 0o600))
	commands := []string{"route model.turnout hello", "route model.turnout --input sample.csv", "convert sample.csv", "audit sample.csv --embedder ngram", "mine model.turnout requests.txt"}
	for _, w := range writers {
		commands = append(commands, w.arguments)
	}
	for _, arguments := range commands {
		for _, format := range []string{"", " --json"} {
			cmd := process(t, arguments+format)
			cmd.Stdout = full
			failsWith(t, cmd, "no space left on device")
		}
	}
}

func TestCachesOnAFullOrReadOnlyDisk(t *testing.T) {
	disk, hub := testenv.NewDisk(t), newTinyHub(t)
	t.Setenv("HF_HUB_CACHE", filepath.Join(disk.Dir, "hub"))
	t.Setenv("TURNOUT_CACHE", filepath.Join(disk.Dir, "cache"))
	// The second try stops in the middle of the weights.
	for _, room := range []int{0, 32 << 10} {
		disk.Leave(room)
		failsWith(t, process(t, tinyTraining), "no space left on device): set HF_HUB_CACHE")
	}
	disk.Clear()
	hub.trains(t)
	disk.Leave(0)
	benchWants(t, hub.trains(t), "Warning: embeddings are not being saved")
	disk.Clear()
	disk.Freeze()
	hub.trains(t)
	t.Setenv("TURNOUT_CACHE", filepath.Join(disk.Dir, "new"))
	benchWants(t, hub.trains(t), "Warning: embeddings are not being saved")
	failsWith(t, process(t, tinyTraining+" --embedder acme/other"), "read-only file system): set HF_HUB_CACHE")
}

func TestADiskThatFillsLosesNoPaidReply(t *testing.T) {
	disk, command := testenv.NewDisk(t), benchModel(t)+fortyCalls+"--llm-concurrency 4 "
	t.Setenv("TURNOUT_CACHE", disk.Dir)
	calls := benchServer(t, func(call int) (int, any) {
		if call == 2 {
			disk.Leave(0)
		}
		return benchHealthy, nil
	})
	const advice = "replies cannot be recorded: make room"
	failsWith(t, process(t, command), advice)
	paid := int(calls.Load())
	failsWith(t, process(t, command+"--recording "+filepath.Join(disk.Dir, "new.jsonl")), advice)
	disk.Clear()
	benchCalls(t, benchResult(t, 0, command), 40-paid, 0, paid)

	disk.Freeze()
	benchCalls(t, benchResult(t, 0, command), 0, 0, 40)
	if failsWith(t, process(t, command+"--llm-rows 30"), advice); calls.Load() != 40 {
		t.Errorf("%d calls were paid for, and 40 kept", calls.Load())
	}
}
