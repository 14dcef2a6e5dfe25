//! The program that `cargo xtask fuzz` runs. libFuzzer brings its own `main`.

#![cfg_attr(feature = "fuzzer", no_main)]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| countersign_fuzz::check(bytes));

#[cfg(not(feature = "fuzzer"))]
fn main() {
    eprintln!("This was built without libFuzzer. Run `cargo xtask fuzz`.");
}
