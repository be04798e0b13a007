//! Names new addresses, on a thread of low priority. Debug information is slow to read, so lines wait for the run's end.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use crate::capture::stacks::{Address, Definitions, Name, Owner};
use crate::record::inject::lower_priority;
use crate::stacks::{Binary, DebugFiles, Symbols};

type Named = Vec<(u32, Vec<Name>)>;
type Request = (Vec<(u32, Owner, Arc<Binary>)>, (u32, Vec<Address>));

pub struct Namer {
    requests: Sender<Request>,
    answers: Receiver<Named>,
    thread: JoinHandle<Vec<Module>>,
}

struct Module {
    owner: Owner,
    /// Its debug file, if it has one.
    binary: Arc<Binary>,
    symbols: Symbols,
    /// With their ids.
    addresses: Vec<(u32, u32)>,
}

impl Namer {
    pub fn start() -> Option<Self> {
        let ((requests, inbox), (outbox, answers)) = (channel(), channel());
        let thread = std::thread::Builder::new().spawn(move || serve(inbox, &outbox)).ok()?;
        Some(Self { requests, answers, thread })
    }

    pub fn ask(&self, binaries: Vec<(u32, Owner, Arc<Binary>)>, addresses: &(u32, Vec<Address>)) {
        if !binaries.is_empty() || !addresses.1.is_empty() {
            let _ = self.requests.send((binaries, addresses.clone()));
        }
    }

    pub fn answers(&self) -> Named {
        self.answers.try_iter().flatten().collect()
    }

    pub fn finish(self) -> Vec<Definitions> {
        drop(self.requests);
        let modules = self.thread.join().unwrap_or_default();
        let mut names = Vec::from_iter(self.answers.try_iter().flatten());
        for Module { binary, symbols, addresses, .. } in modules.iter().filter(|module| module.owner == Owner::Game) {
            let lines = symbols.with_lines(binary, DebugFiles::default().shared_by(binary).as_ref(), addresses);
            names.extend(lines.into_iter().filter(|(_, names)| names.iter().any(|name| !name.file.is_empty())));
        }
        Definitions::of_names(&names)
    }
}

fn serve(inbox: Receiver<Request>, outbox: &Sender<Named>) -> Vec<Module> {
    lower_priority();
    let mut modules = BTreeMap::new();
    for (binaries, (first, addresses)) in inbox {
        for (id, owner, binary) in binaries {
            let binary = DebugFiles::default().of(&binary).map_or(binary, Arc::new);
            modules.insert(id, Module { owner, symbols: Symbols::of(&binary), binary, addresses: Vec::new() });
        }
        let name = |(id, address): (u32, Address)| {
            let module = modules.get_mut(&address.module).filter(|_| address.offset != 0)?;
            module.addresses.push((id, address.offset));
            module.symbols.names(&[(id, address.offset)]).pop()
        };
        let _ = outbox.send((first..).zip(addresses).filter_map(name).collect());
    }
    modules.into_values().collect()
}
