// Variables of many kinds, for comparing sonde with gdb.
static mut SINK: u64 = 0;

pub struct Three {
    a: u32,
    b: u32,
    c: u32,
}

#[inline(never)]
fn keep(value: u64) {
    unsafe { std::ptr::addr_of_mut!(SINK).write_volatile(value) }
}

#[inline(never)]
pub fn pair(both: (u32, u32), last: u32, flag: bool) -> u32 {
    let sum = both.0 + both.1;
    keep(sum as u64);
    let more = sum + last;
    keep(more as u64);
    more + flag as u32 + last
}

#[inline(never)]
pub fn stack(three: Three, height: i16, label: &str) -> i64 {
    let wide = three.a + three.b + three.c;
    keep(wide as u64);
    let size = label.len();
    keep(size as u64);
    wide as i64 + height as i64 + size as i64
}

#[inline(never)]
pub fn tally(values: &[i64], name: String, start: i64) -> i64 {
    let mut sum = start;
    let mut index = 0;
    while index < values.len() {
        sum += values[index];
        keep(sum as u64);
        index += 1;
    }
    keep(name.len() as u64);
    sum + start
}

#[inline(never)]
pub fn maybe(given: Option<u32>, last: u8) -> u32 {
    let value = given.unwrap_or(3);
    keep(value as u64);
    value + last as u32
}

fn main() {
    let first = std::env::args().count() as u32;
    for turn in first..first + 2 {
        keep(pair((70 * turn, 80 + turn), 6 * turn, turn == 1) as u64);
        let three = Three { a: turn, b: 2 * turn, c: 3 * turn };
        keep(stack(three, -(turn as i16), &"rye bread"[turn as usize..]) as u64);
        keep(tally(&[5, -9, 40][turn as usize..], "x".repeat(turn as usize), -(turn as i64)) as u64);
        keep(maybe(if turn == 1 { Some(90) } else { None }, 200 + turn as u8) as u64);
    }
}
