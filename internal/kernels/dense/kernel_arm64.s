//go:build !noasm

#include "textflag.h"

// The tile's 6 × 16 sums are in V8 to V31, a row of b in V0 to V3, and elements of a in V4 to V7.

// NEXTROW points next at row i of a, or at the row before if the tile has no row i.
#define NEXTROW(i, before, next) \
	ADD  R2<<2, before, next; \
	CMP  $i, R1; \
	CSEL LE, before, next, next

#define ZERO(s0, s1, s2, s3) \
	VEOR s0.B16, s0.B16, s0.B16; \
	VEOR s1.B16, s1.B16, s1.B16; \
	VEOR s2.B16, s2.B16, s2.B16; \
	VEOR s3.B16, s3.B16, s3.B16

// ADDSCALED adds x times V0 to V3 to a row of sums.
#define ADDSCALED(x, s0, s1, s2, s3) \
	VFMLA x.S4, V0.S4, s0.S4; \
	VFMLA x.S4, V1.S4, s1.S4; \
	VFMLA x.S4, V2.S4, s2.S4; \
	VFMLA x.S4, V3.S4, s3.S4

// STORE writes alpha (V4) times a row of sums plus beta (V5, R6) times the row of c.
#define STORE(s0, s1, s2, s3) \
	ZERO(V0, V1, V2, V3); \
	VFMLA V4.S4, s0.S4, V0.S4; \
	VFMLA V4.S4, s1.S4, V1.S4; \
	VFMLA V4.S4, s2.S4, V2.S4; \
	VFMLA V4.S4, s3.S4, V3.S4; \
	CBZW  R6, 6(PC); \
	VLD1  (R4), [s0.S4, s1.S4, s2.S4, s3.S4]; \
	VFMLA V5.S4, s0.S4, V0.S4; \
	VFMLA V5.S4, s1.S4, V1.S4; \
	VFMLA V5.S4, s2.S4, V2.S4; \
	VFMLA V5.S4, s3.S4, V3.S4; \
	VST1  [V0.S4, V1.S4, V2.S4, V3.S4], (R4); \
	ADD   R5<<2, R4; \
	SUB   $1, R1; \
	CBZ   R1, done

// func tileNEON(depth, rows int, a *float32, aStride int, b, c *float32, cStride int, alpha, beta float32)
TEXT ·tileNEON(SB), NOSPLIT, $0-64
	MOVD depth+0(FP), R0
	MOVD rows+8(FP), R1
	MOVD a+16(FP), R7
	MOVD aStride+24(FP), R2
	MOVD b+32(FP), R3
	MOVD c+40(FP), R4
	MOVD cStride+48(FP), R5
	NEXTROW(1, R7, R8)
	NEXTROW(2, R8, R9)
	NEXTROW(3, R9, R10)
	NEXTROW(4, R10, R11)
	NEXTROW(5, R11, R12)
	ZERO(V8, V9, V10, V11)
	ZERO(V12, V13, V14, V15)
	ZERO(V16, V17, V18, V19)
	ZERO(V20, V21, V22, V23)
	ZERO(V24, V25, V26, V27)
	ZERO(V28, V29, V30, V31)

step:
	VLD1.P  64(R3), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1R.P 4(R7), [V4.S4]
	VLD1R.P 4(R8), [V5.S4]
	VLD1R.P 4(R9), [V6.S4]
	VLD1R.P 4(R10), [V7.S4]
	ADDSCALED(V4, V8, V9, V10, V11)
	ADDSCALED(V5, V12, V13, V14, V15)
	VLD1R.P 4(R11), [V4.S4]
	VLD1R.P 4(R12), [V5.S4]
	ADDSCALED(V6, V16, V17, V18, V19)
	ADDSCALED(V7, V20, V21, V22, V23)
	ADDSCALED(V4, V24, V25, V26, V27)
	ADDSCALED(V5, V28, V29, V30, V31)
	SUB     $1, R0
	CBNZ    R0, step

	MOVWU alpha+56(FP), R6
	VDUP  R6, V4.S4
	MOVWU beta+60(FP), R6
	VDUP  R6, V5.S4
	LSLW  $1, R6
	STORE(V8, V9, V10, V11)
	STORE(V12, V13, V14, V15)
	STORE(V16, V17, V18, V19)
	STORE(V20, V21, V22, V23)
	STORE(V24, V25, V26, V27)
	STORE(V28, V29, V30, V31)

done:
	RET

// func transposeNEON(count int, dst *float32, dstStride int, src *float32, srcStride int)
TEXT ·transposeNEON(SB), NOSPLIT, $0-40
	MOVD count+0(FP), R0
	MOVD dst+8(FP), R1
	MOVD dstStride+16(FP), R2
	MOVD src+24(FP), R4
	MOVD srcStride+32(FP), R3
	LSL  $2, R2
	ADD  R3<<2, R4, R5
	ADD  R3<<2, R5, R6
	ADD  R3<<2, R6, R7

square:
	VLD1.P 16(R4), [V0.S4]
	VLD1.P 16(R5), [V1.S4]
	VLD1.P 16(R6), [V2.S4]
	VLD1.P 16(R7), [V3.S4]
	VZIP1  V2.S4, V0.S4, V4.S4
	VZIP2  V2.S4, V0.S4, V5.S4
	VZIP1  V3.S4, V1.S4, V6.S4
	VZIP2  V3.S4, V1.S4, V7.S4
	VZIP1  V6.S4, V4.S4, V0.S4
	VZIP2  V6.S4, V4.S4, V1.S4
	VZIP1  V7.S4, V5.S4, V2.S4
	VZIP2  V7.S4, V5.S4, V3.S4
	VST1.P [V0.S4], (R1)(R2)
	VST1.P [V1.S4], (R1)(R2)
	VST1.P [V2.S4], (R1)(R2)
	VST1.P [V3.S4], (R1)(R2)
	SUB    $1, R0
	CBNZ   R0, square
	RET

// func addProductNEON(sum, a, b []float32)
TEXT ·addProductNEON(SB), NOSPLIT, $0-72
	MOVD sum_base+0(FP), R0
	MOVD sum_len+8(FP), R1
	MOVD a_base+24(FP), R2
	MOVD b_base+48(FP), R3

loop:
	VLD1   (R0), [V0.S4, V1.S4]
	VLD1.P 32(R2), [V2.S4, V3.S4]
	VLD1.P 32(R3), [V4.S4, V5.S4]
	VFMLA  V2.S4, V4.S4, V0.S4
	VFMLA  V3.S4, V5.S4, V1.S4
	VST1.P [V0.S4, V1.S4], 32(R0)
	SUB    $8, R1
	CBNZ   R1, loop
	RET

// Go's assembler lacks these. Each sets vector register d from n and m.
#define TIMES(d, n, m) WORD $(0x6E20DC00 | m<<16 | n<<5 | d)
#define PLUS(d, n, m) WORD $(0x4E20D400 | m<<16 | n<<5 | d)
#define OVER(d, n, m) WORD $(0x6E20FC00 | m<<16 | n<<5 | d)
#define ROOT(d, n) WORD $(0x6EA1F800 | n<<5 | d)

// func adamWNEON(constants *[7]float32, weights, gradient, mean, square []float32)
TEXT ·adamWNEON(SB), NOSPLIT, $0-104
	MOVD    constants+0(FP), R5
	MOVD    weights_base+8(FP), R0
	MOVD    weights_len+16(FP), R4
	MOVD    gradient_base+32(FP), R1
	MOVD    mean_base+56(FP), R2
	MOVD    square_base+80(FP), R3
	VLD4R.P 16(R5), [V16.S4, V17.S4, V18.S4, V19.S4] // keepMean, takeMean, keepSquare, takeSquare
	VLD3R   (R5), [V20.S4, V21.S4, V22.S4]           // epsilon, keepWeight, rate

loop:
	VLD1   (R0), [V0.S4]
	VLD1.P 16(R1), [V1.S4]
	VLD1   (R2), [V2.S4]
	VLD1   (R3), [V3.S4]
	TIMES(2, 2, 16)
	VFMLA  V1.S4, V17.S4, V2.S4
	VST1.P [V2.S4], 16(R2)
	TIMES(1, 1, 1)
	TIMES(3, 3, 18)
	VFMLA  V1.S4, V19.S4, V3.S4
	VST1.P [V3.S4], 16(R3)
	ROOT(3, 3)
	PLUS(3, 3, 20)
	OVER(2, 2, 3)
	TIMES(0, 0, 21)
	VFMLS  V2.S4, V22.S4, V0.S4
	VST1.P [V0.S4], 16(R0)
	SUB    $4, R4
	CBNZ   R4, loop
	RET
