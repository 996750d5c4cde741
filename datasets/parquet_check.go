package datasets

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/turnout-router/turnout/internal/limits"
)

// parquet-go allocates whatever a file's counts and sizes ask for, and running out of
// memory is no panic that could be recovered. So they are checked here first.

var errBadPage = errors.New("a page does not hold what its header says")

// checkFooter skips through the footer, which fails if a list has fewer items than it claims.
func checkFooter(data []byte) error {
	end := len(data) - 8
	if end < 0 || string(data[end+4:]) != "PAR1" || int64(binary.LittleEndian.Uint32(data[end:])) > int64(end) {
		return errors.New("it has no footer")
	}
	footer := data[end-int(binary.LittleEndian.Uint32(data[end:])) : end]
	return thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(new(struct{}))
}

// A pageChecker goes through the pages of one column chunk.
type pageChecker struct {
	codec format.CompressionCodec
	leaf  parquet.LeafColumn
}

func checkPages(file *parquet.File, data []byte) error {
	var unpacked, values int64
	columns := file.Schema().Columns()
	for _, group := range file.Metadata().RowGroups {
		for i, chunk := range group.Columns {
			about := chunk.MetaData
			leaf, _ := file.Schema().Lookup(columns[i]...)
			start := cmp.Or(about.DictionaryPageOffset, about.DataPageOffset)
			for rest := data[start:min(start+about.TotalCompressedSize, int64(len(data)))]; len(rest) > 0; {
				var header format.PageHeader
				reader := new(thrift.CompactProtocol).NewReaderFromBytes(rest)
				if err := thrift.NewDecoder(reader).Decode(&header); err != nil {
					return damaged(err)
				}
				rest = rest[reader.BytesRead():]
				counts := []int32{header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues}
				count := int64(slices.Max(counts))
				if min(slices.Min(counts), header.CompressedPageSize, header.UncompressedPageSize) < 0 ||
					int(header.CompressedPageSize) > len(rest) || count > about.NumValues && header.Type != format.DictionaryPage {
					return damaged(errBadPage)
				}
				unpacked, values = unpacked+int64(header.UncompressedPageSize), values+count
				if max(unpacked, values*cellBytes) > limits.FileBytes {
					return errUnpacksTooLarge
				}
				if !(pageChecker{about.Codec, leaf}).fits(&header, rest[:header.CompressedPageSize], uint64(count)) {
					return damaged(errBadPage)
				}
				rest = rest[header.CompressedPageSize:]
			}
		}
	}
	return nil
}

// fits reports whether a page unpacks to no more than its stated size and count of values.
func (c pageChecker) fits(header *format.PageHeader, page []byte, count uint64) (ok bool) {
	size, encoding := int(header.UncompressedPageSize), header.DataPageHeader.V.Encoding
	v2 := header.DataPageHeaderV2.V
	maxLevels := []int{c.leaf.MaxRepetitionLevel, c.leaf.MaxDefinitionLevel}
	if header.Type == format.DataPageV2 { // its levels come first, and are not compressed
		for i, length := range []int32{v2.RepetitionLevelsByteLength, v2.DefinitionLevelsByteLength} {
			if maxLevels[i] > 0 && !runsFit(page[:length], bits.Len(uint(maxLevels[i])), count) {
				return false
			}
			page, size = page[length:], size-int(length)
		}
		if encoding = v2.Encoding; v2.IsCompressed.Valid && !v2.IsCompressed.V {
			c.codec = format.Uncompressed
		}
	}
	if page, ok = c.unpack(page, size); !ok || header.Type == format.DictionaryPage {
		return ok
	}
	v1 := header.DataPageHeader.V
	for i, levels := range []format.Encoding{v1.RepetitionLevelEncoding, v1.DefinitionLevelEncoding} {
		if level := maxLevels[i]; level > 0 && header.Type == format.DataPage {
			if levels == format.BitPacked { // an old encoding, which states no length
				return true
			}
			end := 4 + int(binary.LittleEndian.Uint32(page))
			if !runsFit(page[4:end], bits.Len(uint(level)), count) {
				return false
			}
			page = page[end:]
		}
	}
	return valuesFit(page, encoding, count)
}

func (c pageChecker) unpack(page []byte, size int) (unpacked []byte, ok bool) {
	if c.codec == format.Uncompressed || len(page) == 0 {
		return page, true
	}
	switch c.codec {
	case format.Lz4Raw: // on which the library doubles its buffer for ever
		unpacked = make([]byte, min(size, 256*len(page)))
		n, err := lz4.UncompressBlock(page, unpacked)
		return unpacked[:max(n, 0)], err == nil
	case format.Snappy:
		if stated, _ := binary.Uvarint(page); stated > uint64(size) {
			return nil, false
		}
	case format.Zstd:
		var frame zstd.Header
		if frame.Decode(page) != nil || frame.FrameContentSize > uint64(size) {
			return nil, false
		}
	}
	unpacked, err := parquet.LookupCompressionCodec(c.codec).Decode(nil, page)
	return unpacked, err == nil && len(unpacked) <= size
}

func valuesFit(page []byte, encoding format.Encoding, count uint64) bool {
	switch {
	case len(page) == 0:
	case encoding == format.PlainDictionary || encoding == format.RLEDictionary: //nolint:staticcheck // older files have the first
		return runsFit(page[1:], int(page[0]), count)
	case encoding == format.RLE:
		return runsFit(page[min(4, len(page)):], 1, count)
	case encoding == format.DeltaBinaryPacked || encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray:
		var stated uint64
		for range 3 { // the count follows two sizes
			var n int
			stated, n = binary.Uvarint(page)
			page = page[max(n, 0):]
		}
		return stated <= count
	}
	return true
}

// runsFit reports whether run-length encoded values of the given width number about count. A last run may be padded.
func runsFit(runs []byte, width int, count uint64) bool {
	for left := count + 1<<10; len(runs) > 0; {
		head, n := binary.Uvarint(runs)
		length, size := head>>1, uint64(width+7)/8
		if head&1 == 1 {
			length, size = 8*min(length, left), length*uint64(width)
		}
		if n <= 0 || length > left {
			return false
		}
		if length == 0 {
			size = 0
		}
		runs, left = runs[min(uint64(n)+size, uint64(len(runs))):], left-length
	}
	return true
}

// checkUnpackedSize measures the cells before any is kept. The sizes that a file
// states count a dictionary's entry once, however many rows repeat it.
func checkUnpackedSize(file *parquet.File) error {
	var size int64
	values := make([]parquet.Value, 1024)
	for _, group := range file.RowGroups() {
		for _, chunk := range group.ColumnChunks() {
			reader := parquet.NewColumnChunkValueReader(chunk)
			for err := error(nil); err == nil && size <= limits.FileBytes; { // damage is reported when the rows are read
				var n int
				n, err = reader.ReadValues(values)
				for _, value := range values[:n] {
					size += cellBytes
					if kind := value.Kind(); kind == parquet.ByteArray || kind == parquet.FixedLenByteArray {
						size += int64(len(value.ByteArray()))
					}
				}
			}
			if _ = reader.Close(); size > limits.FileBytes {
				return errUnpacksTooLarge
			}
		}
	}
	return nil
}
