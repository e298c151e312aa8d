//! The build script. It copies the tokens of `o200k_base` out of `tiktoken-rs`, each after its
//! length, so that none of that crate's code or other vocabularies ends up in the library.

fn main() {
    println!("cargo::rerun-if-changed=src/o200k/build.rs");
    #[cfg(feature = "python")]
    {
        let vocabulary = tiktoken_rs::o200k_base().expect("the crate reads its own data");
        let mut packed = Vec::new();
        for token in (0..).map_while(|id| vocabulary.decode_bytes(&[id]).ok()) {
            packed.push(u8::try_from(token.len()).expect("tokens are short"));
            packed.extend(token);
        }
        let folder = std::env::var_os("OUT_DIR").expect("Cargo sets it");
        std::fs::write(std::path::Path::new(&folder).join("o200k_base"), packed)
            .expect("OUT_DIR can be written");
    }
}
