package hub

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FromEnv returns a client set up by the variables that Python's huggingface_hub reads.
func FromEnv() *Client {
	// The default is under ~/.cache on every system, unlike os.UserCacheDir.
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
	c := &Client{
		endpoint:     cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"),
		root:         expand(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub"))),
		offline:      isTrue(cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))),
		headTimeout:  seconds(os.Getenv("HF_HUB_ETAG_TIMEOUT"), 10*time.Second),
		stallTimeout: seconds(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 30*time.Second),
		firstPause:   500 * time.Millisecond,
	}
	if !isTrue(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
		// Most users have no token file.
		saved, _ := os.ReadFile(expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token"))))
		c.token = strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(saved)))
	}
	return c
}

// expand resolves a leading ~, which env files and service definitions leave as typed.
// It returns "" if there is no home folder to put in its place.
func expand(path string) string {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, path[1:])
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}

// seconds reads a positive whole number of seconds.
func seconds(value string, otherwise time.Duration) time.Duration {
	if n, err := strconv.ParseUint(value, 10, 32); err == nil && n > 0 {
		return time.Duration(n) * time.Second
	}
	return otherwise
}
