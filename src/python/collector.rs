//! Turns the engine's events into Python objects, and gathers them into a completion.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyString};
use pyo3::{IntoPyObjectExt, intern};

use super::ids::new_call_id;
use super::objects::value;
use super::source::Source;
use super::strings::string;
use crate::events::{Call, Event, FaultKind, Problem, Prose, Raw};

/// The classes of `formats.conversation` and `formats.completion`.
struct Classes {
    text: Py<PyAny>,
    reasoning: Py<PyAny>,
    call: Py<PyAny>,
    problem: Py<PyAny>,
    completion: Py<PyAny>,
}

fn classes(py: Python<'_>) -> PyResult<&'static Classes> {
    static CLASSES: PyOnceLock<Classes> = PyOnceLock::new();
    CLASSES.get_or_try_init(py, || {
        let class = |module, name| PyResult::Ok(py.import(module)?.getattr(name)?.unbind());
        Ok(Classes {
            text: class("formats.conversation", "Text")?,
            reasoning: class("formats.conversation", "Reasoning")?,
            call: class("formats.conversation", "ToolCall")?,
            problem: class("formats.completion", "Problem")?,
            completion: class("formats.completion", "Completion")?,
        })
    })
}

#[derive(Default)]
pub struct Collector {
    /// A transcript's calls have only the ids that it holds.
    keeps_written_ids: bool,
    pieces: Vec<Piece>,
    problems: Vec<Py<PyAny>>,
    /// The id and name of the call that has started.
    open_call: Option<(Py<PyString>, Py<PyString>)>,
}

enum Piece {
    Prose(Prose, Range<usize>),
    Call(Py<PyAny>),
}

impl Collector {
    pub fn for_transcript() -> Self {
        Self { keeps_written_ids: true, ..Self::default() }
    }

    pub fn add(&mut self, source: &Source, event: Event) -> PyResult<()> {
        match event {
            Event::Prose(kind, range) => self.prose(kind, range),
            Event::CallStart { .. } if self.keeps_written_ids => {}
            Event::CallStart { name, id } => drop(self.start_call(source.py, &name, id.as_deref())),
            Event::Arguments(_) => {}
            Event::CallEnd(call) => drop(self.end_call(source, &call)?),
            Event::Problem(problem) => drop(self.problem(source, &problem)?),
        }
        Ok(())
    }

    #[inline]
    pub fn prose(&mut self, kind: Prose, range: Range<usize>) {
        match self.pieces.last_mut() {
            Some(Piece::Prose(last_kind, last))
                if *last_kind == kind && last.end == range.start =>
            {
                last.end = range.end;
            }
            _ => self.pieces.push(Piece::Prose(kind, range)),
        }
    }

    /// Returns the call's id and name.
    pub fn start_call(
        &mut self,
        py: Python<'_>,
        name: &str,
        id: Option<&str>,
    ) -> (Py<PyString>, Py<PyString>) {
        let id =
            id.filter(|id| !id.is_empty()).map_or_else(|| new_call_id(py), |id| string(py, id));
        let name = string(py, name);
        self.open_call = Some((id.clone().unbind(), name.clone().unbind()));
        (id.unbind(), name.unbind())
    }

    pub fn end_call(&mut self, source: &Source, call: &Call) -> PyResult<Py<PyAny>> {
        let (id, name) = self.open_call.take().unzip();
        let call = self.call(source, call, id, name)?;
        self.pieces.push(Piece::Call(call.clone_ref(source.py)));
        Ok(call)
    }

    pub fn problem(&mut self, source: &Source, problem: &Problem) -> PyResult<Py<PyAny>> {
        let (py, Problem { fault, range, candidate, arguments }) = (source.py, problem);
        let (id, name) = self.open_call.take().unzip();
        let id = id.or_else(|| {
            (candidate.is_some() && !self.keeps_written_ids).then(|| new_call_id(py).unbind())
        });
        let candidate = match candidate {
            Some(call) => {
                Some(self.call(source, call, id.as_ref().map(|id| id.clone_ref(py)), None)?)
            }
            None => None,
        };
        let name = name.or_else(|| Some(string(py, &problem.candidate.as_ref()?.name).unbind()));
        let kind = match fault.kind {
            FaultKind::CutOff => intern!(py, "cut_off"),
            FaultKind::Unreadable => intern!(py, "unreadable"),
            FaultKind::Doubtful => intern!(py, "doubtful"),
            FaultKind::Limit => intern!(py, "limit"),
            FaultKind::StrayText => intern!(py, "stray_text"),
        };
        let (offset, raw) = (source.characters_before(range.start), source.slice(range.clone())?);
        let arguments = arguments.clone().map(|range| source.slice(range)).transpose()?;
        let fields = (kind, &fault.message, offset, raw, candidate, name, id, arguments);
        let problem = classes(py)?.problem.call1(py, fields)?;
        self.problems.push(problem.clone_ref(py));
        Ok(problem)
    }

    fn call(
        &self,
        source: &Source,
        call: &Call,
        id: Option<Py<PyString>>,
        name: Option<Py<PyString>>,
    ) -> PyResult<Py<PyAny>> {
        let py = source.py;
        let (raw, form) = match &call.raw {
            Raw::Json(range) => (source.slice(range.clone())?, intern!(py, "json")),
            Raw::Spelled(json) => (string(py, json), intern!(py, "json")),
            Raw::Freeform(range) => (source.slice(range.clone())?, intern!(py, "freeform")),
        };
        let name = name.unwrap_or_else(|| string(py, &call.name).unbind());
        let id = id.or_else(|| Some(string(py, call.id.as_ref()?).unbind()));
        classes(py)?.call.call1(py, (name, value(py, &call.arguments)?, id, raw, form))
    }

    pub fn completion(&self, source: &Source) -> PyResult<Py<PyAny>> {
        let py = source.py;
        let classes = classes(py)?;
        let (parts, calls) = (PyList::empty(py), PyList::empty(py));
        let (mut reasoning, mut content) = (Joined::Nothing, Joined::Nothing);
        let is_same_part = |a: &Piece, b: &Piece| matches!((a, b), (Piece::Prose(a, _), Piece::Prose(b, _)) if a == b);
        for run in self.pieces.chunk_by(is_same_part) {
            let (class, all, part) = match run {
                [Piece::Call(call), ..] => {
                    parts.append(call)?;
                    calls.append(call)?;
                    continue;
                }
                [Piece::Prose(Prose::Text, _), ..] => {
                    (&classes.text, &mut content, join(source, run)?)
                }
                _ => (&classes.reasoning, &mut reasoning, join(source, run)?),
            };
            parts.append(class.call1(py, (&part,))?)?;
            all.add(part)?;
        }
        let problems = PyList::new(py, &self.problems)?;
        classes
            .completion
            .call1(py, (reasoning.finish(py)?, content.finish(py)?, calls, problems, parts))
    }
}

fn join<'py>(source: &Source<'_, 'py>, run: &[Piece]) -> PyResult<Bound<'py, PyString>> {
    let slice = |piece: &Piece| match piece {
        Piece::Prose(_, range) => &source.text[range.clone()],
        Piece::Call(_) => "",
    };
    match run {
        [Piece::Prose(_, range)] => source.slice(range.clone()),
        _ => Ok(string(source.py, &run.iter().map(slice).collect::<String>())),
    }
}

/// The parts of one kind. Mostly there is one, whose string is then shared and not copied.
enum Joined<'py> {
    Nothing,
    One(Bound<'py, PyString>),
    Many(Bound<'py, PyList>),
}

impl<'py> Joined<'py> {
    fn add(&mut self, part: Bound<'py, PyString>) -> PyResult<()> {
        match self {
            Self::Nothing => *self = Self::One(part),
            Self::One(first) => *self = Self::Many(PyList::new(part.py(), [&*first, &part])?),
            Self::Many(parts) => parts.append(part)?,
        }
        Ok(())
    }

    fn finish(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Nothing => intern!(py, "").into_bound_py_any(py),
            Self::One(part) => Ok(part.into_any()),
            Self::Many(parts) => intern!(py, "").call_method1(intern!(py, "join"), (parts,)),
        }
    }
}
