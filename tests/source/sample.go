// Variables of many kinds, for comparing sonde with gdb. Nothing points into the heap or a stack, whose
// addresses differ from run to run.
package main

import "os"

type Till struct{ Pad, Coins int64 }

// Without padding, which Go leaves out of its locations, so that gdb misreads what follows.
type Point struct {
	Y int64
	X int16
}

var sink int64
var till = Till{0, 500}
var values = []int64{5, -9, 40}

//go:noinline
func keep(value int64) { sink = value }

//go:noinline
func (t *Till) Add(n int64, m int32) int64 {
	before := t.Coins
	keep(before)
	t.Coins += n + int64(m)
	keep(t.Coins)
	return before + n + int64(m)
}

//go:noinline
func mix(name string, ratio float64, all []int64, where Point, flag bool) int64 {
	sum := int64(len(name))
	for _, value := range all {
		sum += value
		keep(sum)
	}
	if flag {
		sum += int64(ratio)
	}
	keep(sum)
	return sum + where.Y + int64(where.X)
}

//go:noinline
func wide(pair [2]int32, a, b, c, d, e, f, g, h int64, i uint8, j int16, k int64) int64 {
	first := a + b + c + d
	keep(first)
	second := e + f + g + h + int64(pair[1])
	keep(second)
	return first + second + int64(i) + int64(j) + k
}

func main() {
	for turn := int64(len(os.Args)); turn < 3; turn++ {
		keep(till.Add(20*turn, int32(-turn)))
		keep(mix("rye bread"[turn:], 2.5, values[turn:], Point{7 * turn, int16(-turn)}, turn == 1))
		keep(wide([2]int32{1, 2}, turn, 2*turn, 3, 4, 5, 6, 7, 8*turn, uint8(200+turn), int16(-turn), -11*turn))
	}
}
