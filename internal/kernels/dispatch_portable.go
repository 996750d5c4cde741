package kernels

func supported() []path                             { return []path{portable} }
func dot(a, b []float32) float32                    { return dotPortable(a, b) }
func axpy(alpha float32, x, y []float32)            { axpyPortable(alpha, x, y) }
func rescale(alpha float32, x []float32)            { rescalePortable(alpha, x) }
func product(dst, a, b []float32)                   { productPortable(dst, a, b) }
func bounds(x []float32) (lo, hi float32)           { return boundsPortable(x) }
func exp(x []float32, scale, shift float32) float32 { return expPortable(x, scale, shift) }

var gelu = geluPortable

var addNorm, addRows, round, multiply, attend = addNormPortable, addRowsPortable, roundPortable, multiplyPortable, attendPortable
