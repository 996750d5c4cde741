package service

import (
	"crypto/sha256"
	"fmt"
)

// Identity tells a model on this server from any other. It is a hash, because an address can hold a secret.
func (c *client) Identity(name, digest string) string {
	return fingerprint(c.base.String(), name, digest)
}

func fingerprint(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
