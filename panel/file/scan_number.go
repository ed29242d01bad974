package file

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// scanNumber reads the plain decimal number at the start of b, such as -12.5e3 if mark is '.',
// and returns the nearest float64 and the number's length, which is 0 if there is none.
// It gives the bits that strconv.ParseFloat gives, in one pass and several times faster.
func scanNumber(b []byte, mark byte) (v float64, length int) {
	if len(b) == 0 {
		return 0, 0
	}
	// The sign is as likely as not, so it is taken without a branch.
	var negative int
	if b[0] == '-' {
		negative = 1
	}
	i := negative
	if b[0] == '+' {
		i = 1
	}
	first := i
	var mantissa uint64
	for ; i < len(b) && b[i]-'0' <= 9; i++ {
		mantissa = 10*mantissa + uint64(b[i]-'0')
	}
	digits, exponent := i-first, 0
	if i < len(b) && b[i] == mark {
		point := i + 1
		mantissa, i = scanDigits(b, point, mantissa)
		digits, exponent = digits+i-point, point-i
	}
	if digits == 0 {
		return 0, 0
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		power, n := scanExponent(b[i:])
		exponent, i = exponent+power, i+n
	}
	for k := first; digits > 19 && k < i && (b[k] == '0' || b[k] == mark); k++ {
		if b[k] == '0' {
			digits--
		}
	}
	switch {
	case digits <= 19 && mantissa == 0:
	case digits <= 15 && -22 <= exponent && exponent <= 0: // both operands are exact
		v = float64(int64(mantissa)) / math.Pow10(-exponent)
	case digits <= 19 && -len(powersOfFive) < exponent && exponent <= 0:
		v = divideByPowerOfTen(mantissa, -exponent)
	default: // out of range gives an infinity, which is rejected later
		v, _ = strconv.ParseFloat(strings.Replace(string(b[first:i]), string(mark), ".", 1), 64)
	}
	return math.Float64frombits(math.Float64bits(v) | uint64(negative)<<63), i
}

// scanDigits appends the digits from b[i] on to mantissa, eight at a time, and returns where they end.
func scanDigits(b []byte, i int, mantissa uint64) (uint64, int) {
	const ones = 0x0101010101010101
	for i+8 <= len(b) {
		word := binary.LittleEndian.Uint64(b[i:]) ^ '0'*ones
		n := bits.TrailingZeros64((word+0x76*ones|word)&(0x80*ones)) / 8 // leading bytes below 10
		word <<= 64 - 8*n
		word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
		word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
		mantissa, i = mantissa*(powersOfFive[n]<<n)+word*(10000<<32+1)>>32, i+n
		if n < 8 {
			return mantissa, i
		}
	}
	for ; i < len(b) && b[i]-'0' <= 9; i++ {
		mantissa = 10*mantissa + uint64(b[i]-'0')
	}
	return mantissa, i
}

// scanExponent reads an exponent such as e-07. Its length is 0 if no digit follows the e.
func scanExponent(b []byte) (power, length int) {
	i, sign := 1, 1
	if i < len(b) && (b[i] == '-' || b[i] == '+') {
		if b[i] == '-' {
			sign = -1
		}
		i++
	}
	for ; i < len(b) && b[i]-'0' <= 9; i++ {
		power, length = min(10*power+int(b[i]-'0'), 1e8), i+1
	}
	return sign * power, length
}

// divideByPowerOfTen returns mantissa/10^k, correctly rounded. It divides by 5^k in integers to 62
// bits or more, and lets a remainder set the lowest bit so that the conversion sees no false tie.
func divideByPowerOfTen(mantissa uint64, k int) float64 {
	up, down := bits.LeadingZeros64(mantissa), bits.LeadingZeros64(powersOfFive[k])
	mantissa <<= up
	quotient, remainder := bits.Div64(mantissa>>2, mantissa<<62, powersOfFive[k]<<down)
	scale := math.Float64frombits(uint64(1023-62-up+down-k) << 52)
	return float64(int64(quotient|min(remainder, 1))) * scale
}

var powersOfFive = [...]uint64{
	1, 5, 25, 125, 625, 3125, 15625, 78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125,
	6103515625, 30517578125, 152587890625, 762939453125, 3814697265625, 19073486328125, 95367431640625,
	476837158203125, 2384185791015625, 11920928955078125, 59604644775390625, 298023223876953125,
	1490116119384765625, 7450580596923828125,
}
