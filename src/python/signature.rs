use std::cell::Cell;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyMapping;

use super::strings::string;
use crate::Limits;
use crate::arguments::{self, JSON, Kinds, Parameter, Reader, Signatures, Tape, read_json};
use crate::events::FaultKind;
use crate::scan::{Finish, Input};

#[pyclass(frozen, module = "formats._core")]
pub struct Signature(Arc<arguments::Signature>);

#[pymethods]
impl Signature {
    #[new]
    #[pyo3(signature = (parameters, other=None, freeform=false))]
    fn new(
        parameters: &Bound<'_, PyMapping>,
        other: Option<&Bound<'_, PyAny>>,
        freeform: bool,
    ) -> PyResult<Self> {
        let mut known = Vec::new();
        for item in parameters.items()? {
            let (key, (types, constants)): (Bound<PyAny>, (Bound<PyAny>, Bound<PyAny>)) =
                item.extract()?;
            let parameter =
                Parameter { kinds: Kinds::named(&strings(&types)?), strings: strings(&constants)? };
            known.push((key.str()?.to_string_lossy().into_owned(), parameter));
        }
        let other = Kinds::named(&other.map_or(Ok(Vec::new()), strings)?);
        Ok(Self(Arc::new(arguments::Signature::new(known, other, freeform))))
    }

    fn keeps_string(&self, key: &str, text: &str) -> bool {
        let parameter = self.0.parameter(key);
        let must_be_json =
            text.trim_ascii_start().starts_with(['[', '{']) && !parameter.kinds.has(Kinds::STRING);
        parameter.kinds == Kinds::STRING
            || !(must_be_json || is_faulty_json(text) || self.keeps_json(key, text))
    }

    fn keeps_json(&self, key: &str, text: &str) -> bool {
        let parameter = self.0.parameter(key);
        match read_json(text, &Limits::default()) {
            Ok(tape) => parameter.takes_json(&tape.tokens[0], text),
            Err(_) => false,
        }
    }
}

/// Whether an inline value starts as JSON that overflows, repeats a key or nests too deep.
fn is_faulty_json(text: &str) -> bool {
    let (input, mut tape) = (Input::whole(text, Finish::Stop), Tape::default());
    text.trim_ascii_start().starts_with(|c| matches!(c, '[' | '{' | '-' | '0'..='9')) && {
        let reading = Reader::new(0, 1).advance(&input, &JSON, &Limits::default(), &mut tape);
        tape.fault.is_some() || reading.is_err_and(|fault| fault.kind == FaultKind::Limit)
    }
}

fn strings(iterable: &Bound<'_, PyAny>) -> PyResult<Vec<String>> {
    iterable.try_iter()?.map(|item| Ok(item?.str()?.to_string_lossy().into_owned())).collect()
}

/// Runs `parse` with the tools of a Python mapping, which is asked only for those that are called.
#[inline]
pub fn with_signatures<T>(
    mapping: Option<&Py<PyAny>>,
    parse: impl FnOnce(&dyn Signatures) -> T,
) -> PyResult<T> {
    let error = Cell::new(None);
    let parsed = parse(&|tool: &str| {
        let mapping = mapping?;
        Python::attach(|py| look_up(mapping.bind(py), tool)).unwrap_or_else(|raised| {
            error.set(Some(Box::new(raised)));
            None
        })
    });
    error.take().map_or(Ok(parsed), |error| Err(*error))
}

fn look_up(mapping: &Bound<'_, PyAny>, tool: &str) -> PyResult<Option<Arc<arguments::Signature>>> {
    let found = mapping.get_item(string(mapping.py(), tool))?;
    Ok(found.cast::<Signature>().ok().map(|signature| Arc::clone(&signature.get().0)))
}
