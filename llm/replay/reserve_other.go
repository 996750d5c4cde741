//go:build !linux

package replay

import "os"

func reserve(*os.File, int64) error { return nil }
