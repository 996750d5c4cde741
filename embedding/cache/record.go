package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"math"

	"github.com/turnout-router/turnout/embedding"
)

// A key is the first half of a SHA-256.
type key [16]byte

func identityKey(id embedding.Identity) key {
	encoded, _ := json.Marshal(id) // strings and a number cannot fail
	return key{}.child(string(encoded))
}

func (k key) child(text string) key {
	sum := sha256.Sum256(append(k[:], text...))
	return key(sum[:len(k)])
}

// A record is little-endian float32 values, a byte for Truncated, and a checksum.
const trailerBytes = 1 + crc32.Size

// checksum covers the key too, so that a damaged index cannot serve another text's vector.
func checksum(k key, body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(k[:]), crc32.IEEETable, body)
}

func appendRecord(dst []byte, k key, vector embedding.Vector) []byte {
	start := len(dst)
	for _, value := range vector.Values {
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(value))
	}
	var truncated byte
	if vector.Truncated {
		truncated = 1
	}
	dst = append(dst, truncated)
	return binary.LittleEndian.AppendUint32(dst, checksum(k, dst[start:]))
}

// parseRecord returns the zero Vector for a damaged record.
func parseRecord(record []byte, k key, dim int) embedding.Vector {
	if len(record) != 4*dim+trailerBytes {
		return embedding.Vector{}
	}
	body, sum := record[:4*dim+1], record[4*dim+1:]
	if binary.LittleEndian.Uint32(sum) != checksum(k, body) {
		return embedding.Vector{}
	}
	values := make([]float32, dim)
	for i := range values {
		values[i] = math.Float32frombits(binary.LittleEndian.Uint32(body[4*i:]))
	}
	return embedding.Vector{Values: values, Truncated: body[4*dim] != 0}
}
