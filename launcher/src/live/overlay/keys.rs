//! Hears the overlay's keys on X11, whichever window has the focus. It only listens, so the game gets them too.

use std::collections::HashMap;
use std::error::Error;
use std::sync::mpsc::{self, Receiver, Sender};

use x11rb::connection::Connection;
use x11rb::protocol::Event as XEvent;
use x11rb::protocol::xinput::{ConnectionExt as _, Device, EventMask, XIEventMask};
use x11rb::protocol::xproto::ConnectionExt as _;

use crate::record::inject::Event;

/// The keysyms of the left key and the right.
const CONTROL: [u32; 2] = [0xffe3, 0xffe4];
const ALT: [u32; 2] = [0xffe9, 0xffea];

/// With no X display, nothing ever comes. The thread lasts as long as the launcher.
pub fn listen(wake: impl Fn() + Send + 'static) -> Receiver<Event> {
    let (sender, receiver) = mpsc::channel();
    let _ = std::thread::Builder::new().spawn(move || _ = follow(&sender, wake));
    receiver
}

fn follow(events: &Sender<Event>, wake: impl Fn()) -> Result<(), Box<dyn Error>> {
    let (connection, screen) = x11rb::connect(None)?;
    // From version 2.1, raw events also come while a game has grabbed the keyboard.
    connection.xinput_xi_query_version(2, 1)?.reply()?;
    let mask = vec![XIEventMask::RAW_KEY_PRESS | XIEventMask::RAW_KEY_RELEASE];
    let root = connection.setup().roots[screen].root;
    connection.xinput_xi_select_events(root, &[EventMask { deviceid: Device::ALL_MASTER.into(), mask }])?.check()?;
    // The first keysym of each key that is down, by its code.
    let mut held = HashMap::new();
    loop {
        match connection.wait_for_event()? {
            XEvent::XinputRawKeyRelease(key) => _ = held.remove(&key.detail),
            XEvent::XinputRawKeyPress(key) if !held.contains_key(&key.detail) => {
                // Those of every layout, so that the keys work in one that has no Latin letters.
                let symbols = connection.get_keyboard_mapping(key.detail as u8, 1)?.reply()?.keysyms;
                let is_down = |pair: [u32; 2]| held.values().any(|symbol| pair.contains(symbol));
                let event = symbols.iter().find_map(|&symbol| match char::from_u32(symbol) {
                    Some('o') => Some(Event::ToggleOverlay),
                    Some('p') => Some(Event::TogglePause),
                    _ => None,
                });
                if let Some(event) = event.filter(|_| is_down(CONTROL) && is_down(ALT)) {
                    events.send(event)?;
                    wake();
                }
                held.extend(symbols.first().map(|&symbol| (key.detail, symbol)));
            }
            _ => {}
        }
    }
}
