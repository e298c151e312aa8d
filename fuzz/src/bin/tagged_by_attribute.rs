#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| formats_fuzz::check_completion(
    "tagged_by_attribute",
    data
));
