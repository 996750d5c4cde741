package cache

import (
	"testing"

	"github.com/turnout-router/turnout/internal/testenv"
)

func TestFullOrReadOnlyDiskStillServesWhatItHas(t *testing.T) {
	const warning = "set TURNOUT_CACHE"
	disk, texts := testenv.NewDisk(t), requests(700)
	disk.Leave(0)
	expect(t, disk.Dir, newTrigrams(), texts[:100], 100, warning)
	disk.Clear()
	expect(t, disk.Dir, newTrigrams(), texts[:100], 100, "")
	// SQLite needs room to open the file, and more to write to it.
	for _, room := range []int{0, 16 << 10, 256 << 10} {
		disk.Leave(room)
		expect(t, disk.Dir, newTrigrams(), texts, 600, warning)
	}
	disk.Clear()
	expect(t, disk.Dir, newTrigrams(), texts[:200], 100, "")
	disk.Freeze()
	expect(t, disk.Dir, newTrigrams(), texts, 500, warning)
}
