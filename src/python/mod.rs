//! The module `formats._core`. Its documentation is the stub, `_core.pyi`.

mod collector;
mod engine;
mod events;
mod frames;
mod ids;
mod json;
mod markers;
mod objects;
mod parser;
mod recycler;
mod signature;
mod source;
mod strings;
mod tokens;
mod vocabulary;

use pyo3::prelude::*;

pyo3::import_exception!(formats.errors, UsageError);

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

// The recycler relies on the GIL.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<engine::Engine>()?;
    module.add_class::<parser::Parser>()?;
    module.add_class::<signature::Signature>()?;
    module.add_class::<vocabulary::Vocabulary>()?;
    module.add_class::<markers::Markers>()?;
    module.add_class::<tokens::Splitter>()?;
    module.add_class::<frames::Framer>()?;
    module.add_class::<events::TextDelta>()?;
    module.add_class::<events::ReasoningDelta>()?;
    module.add_class::<events::CallStart>()?;
    module.add_class::<events::ArgumentsDelta>()?;
    module.add_class::<events::CallEnd>()?;
    module.add_function(wrap_pyfunction!(json::dumps, module)?)?;
    module.add_function(wrap_pyfunction!(json::loads, module)?)?;
    module.add_function(wrap_pyfunction!(ids::new_call_id, module)?)?;
    module.add_function(wrap_pyfunction!(tokens::encode_o200k, module)?)?;
    module.add_function(wrap_pyfunction!(tokens::o200k_tokens, module)?)?;
    ids::seed_now_and_after_fork(module)
}
