//! Plays a whole pass on copies of its attachments, before the game's own pass, which stays as it is.
//!
//! Other programs draw there too, if they decide which pixels are hidden. Afterwards all the state that was set before the pass
//! is set again.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;

use super::{IN_QUERY, Replay, is_state};
use crate::core::comparing::BACKGROUND;
use crate::vulkan::extra::copies::Copies;
use crate::vulkan::extra::images::{Image, MAX_BYTES, Shape, TOO_LARGE};
use crate::vulkan::extra::script::{Bound, Call, Played};
use crate::vulkan::extra::shots::{Shot, UNREADABLE};
use crate::vulkan::extra::tasks::{Aim, Failure, Task, Version};
use crate::vulkan::extra::timer::Timed;
use crate::vulkan::extra::variants::Variant;
use crate::vulkan::kept::log::{Command, word};
use crate::vulkan::kept::rules::Kind;
use crate::vulkan::kept::targets::Pass;

/// How the calls with one binding are made in a rehearsal.
#[derive(Clone)]
enum Part {
    LeftOut,
    Drawn(Option<Arc<Variant>>, Option<Timed>),
}

/// One playing of a pass.
#[derive(Default)]
struct Rehearsal {
    parts: HashMap<usize, Part>,
    /// No draw after this command matters.
    last: usize,
    has_others: bool,
    has_no_pixels: bool,
    /// The attachments whose colours begin as the background.
    cleared: Vec<usize>,
}

impl Replay<'_> {
    /// Adds a task's draws in a pass to a rehearsal. With no version, they are left out of it.
    fn cast(
        &mut self,
        rehearsal: &mut Rehearsal,
        task: &Task,
        played: &Played,
        version: Option<Version>,
    ) -> Result<(), Failure> {
        let (mut parts, mut last, mut failure) = (HashMap::new(), 0, None);
        for (at, call) in self.script.calls_of(task.program, played.commands.clone()) {
            last = at;
            parts.entry(call.binding).or_insert_with(|| {
                let timed = task.times_extra.then(|| self.timed(task, Call { is_in_query: false, ..call }, true));
                let variant = version
                    .map(|version| self.variant(task, call.binding, version).map_err(|cause| failure = Some(cause)));
                let Some(Ok(variant)) = variant else { return Part::LeftOut };
                // A trial leaves out its first pair instead.
                let is_first_probe = task.trial.is_none() && variant.as_deref().is_some_and(Variant::note_use);
                Part::Drawn(variant, timed.filter(|_| !is_first_probe))
            });
        }
        failure.map_or(Ok(()), Err)?;
        rehearsal.parts.extend(parts);
        rehearsal.last = rehearsal.last.max(last);
        Ok(())
    }

    pub(super) unsafe fn rehearse_all(&mut self, played: &Played) {
        let mut shared =
            [false, true].map(|has_no_pixels| (Rehearsal { has_no_pixels, ..Rehearsal::default() }, Vec::new()));
        for (index, task) in self.tasks.iter().enumerate() {
            if matches!(task.aim, Aim::Watch(_))
                || self.script.calls_of(task.program, played.commands.clone()).next().is_none()
            {
                continue;
            }
            self.attempt(index, |replay| match task.aim {
                _ if replay.gpu.driver.is_tiler && (task.times_own || task.times_extra) => {
                    Err("the GPU draws in tiles, so no draw can be timed by itself".into())
                }
                Aim::Nothing | Aim::Watch(_) => Ok(()),
                _ if played.is_in_query => Err(IN_QUERY.into()),
                Aim::Omit => replay.cast(&mut shared[0].0, task, played, None).map(|()| shared[0].1.push(index)),
                Aim::Run(version) => {
                    let (rehearsal, tasks) = &mut shared[usize::from(matches!(version, Version::NoPixels))];
                    replay.cast(rehearsal, task, played, Some(version)).map(|()| tasks.push(index))
                }
                // SAFETY: as the caller promises.
                Aim::Compare(version) => unsafe {
                    replay.shoot(task, played, &[None, Some(Version::Own), Some(version)])
                },
                // SAFETY: as above.
                Aim::Picture => unsafe { replay.shoot(task, played, &[None, Some(Version::Own)]) },
            });
        }
        for (mut rehearsal, tasks) in shared.into_iter().filter(|(_, tasks)| !tasks.is_empty()) {
            // SAFETY: as above.
            let result = unsafe {
                self.copies(played, false).map(|(pass, copies)| {
                    rehearsal.has_others = !rehearsal.has_no_pixels && has_depth(pass);
                    self.rehearse(played, pass, &copies, &rehearsal);
                    self.restore(played, &copies);
                })
            };
            self.outcome.failures.extend(tasks.into_iter().filter_map(|task| Some((task, result.err()?.into()))));
        }
    }

    fn image(&mut self, shape: Shape, number: usize) -> Result<Arc<Image>, &'static str> {
        let image =
            self.stock.images.get((&self.gpu.vk, &self.kept.maker), (self.place.0, shape, number), self.place.1)?;
        self.outcome.held.push(image.clone());
        Ok(image)
    }

    unsafe fn copies<'p>(
        &mut self,
        played: &'p Played,
        has_colours: bool,
    ) -> Result<(&'p Pass, Arc<Copies>), &'static str> {
        let pass = played
            .pass
            .as_ref()
            .ok_or("its pass has shading rates, densities, or two layouts for depth and stencil")?;
        let (kept, begin) = (self.kept, &self.script.commands[played.commands.start]);
        // SAFETY: as the caller promises.
        let copies = Arc::new(unsafe {
            Copies::new(kept, pass, begin, has_colours, &mut |shape, number| self.image(shape, number))
        }?);
        self.outcome.held.push(copies.clone());
        Ok((pass, copies))
    }

    /// Plays a pass once for each version, and reads back what the task's program draws to.
    unsafe fn shoot(&mut self, task: &Task, played: &Played, versions: &[Option<Version>]) -> Result<(), Failure> {
        let (is_picture, mut rehearsals) = (task.trial.is_none(), Vec::new());
        for &version in versions {
            let mut rehearsal = Rehearsal::default();
            self.cast(&mut rehearsal, task, played, version)?;
            rehearsals.push(rehearsal);
        }
        // SAFETY: as the caller promises.
        let (pass, copies) = unsafe { self.copies(played, is_picture) }?;
        let mut read = Vec::new();
        for (_, call) in self.script.calls_of(task.program, played.commands.clone()) {
            let subpass = pass.subpasses.get(call.subpass).ok_or(UNREADABLE)?;
            let colours = subpass.colours.iter().map(|&(_, own, resolved)| resolved.unwrap_or(own));
            let depth = subpass.depth.filter(|_| is_picture && subpass.colours.is_empty());
            read.extend(Vec::from_iter(
                colours.take(if is_picture { 1 } else { usize::MAX }).chain(depth).filter(|each| !read.contains(each)),
            ));
        }
        let shot =
            |&index: &usize| Shot::new(&self.kept.maker, (task.program, task.trial), &copies.all[index], played.area);
        let mut shots: Vec<Shot> = read.iter().map(shot).collect::<Option<_>>().ok_or(UNREADABLE)?;
        if self.stock.reading + shots.iter().map(|shot| (shot.bytes() * versions.len()) as u64).sum::<u64>() > MAX_BYTES
        {
            Err(TOO_LARGE)?;
        }
        let is_blank = |&index: &usize| {
            copies.all[index].original.is_none() && !(is_picture && copies.all[index].attachment.is_cleared)
        };
        let (mut result, tools, buffer) = (Ok(()), (&self.gpu.vk, &*self.kept.maker), self.buffer);
        for mut rehearsal in rehearsals.into_iter().filter(|_| !read.is_empty()) {
            (rehearsal.has_others, rehearsal.cleared) =
                (is_picture || has_depth(pass), (0..copies.all.len()).filter(is_blank).collect());
            // SAFETY: as above.
            unsafe {
                self.rehearse(played, pass, &copies, &rehearsal);
                for (shot, &index) in shots.iter_mut().zip(&read) {
                    result = result.and_then(|()| {
                        shot.read(tools, buffer, &copies.all[index], &mut |shape, number| self.image(shape, number))
                    });
                }
                self.restore(played, &copies);
            }
        }
        self.stock.reading += shots.iter().map(|shot| (shot.bytes() * shot.readings.len()) as u64).sum::<u64>();
        self.outcome.shots.extend(shots);
        Ok(result?)
    }

    unsafe fn rehearse(&mut self, played: &Played, pass: &Pass, copies: &Copies, rehearsal: &Rehearsal) {
        let (script, mut subpass, mut cleared) = (self.script, 0, rehearsal.cleared.clone());
        // The binding whose variant is bound.
        let mut swapped: Option<usize> = None;
        // SAFETY: as the caller promises. Each draw writes only to the copies.
        unsafe {
            copies.fill(&self.gpu.vk, self.kept, self.buffer);
            let earlier = script.commands[..played.commands.start].iter().filter(|_| rehearsal.has_no_pixels);
            earlier.filter(|command| command.kind == Kind::Scissors).for_each(|command| self.play_empty(command));
            for at in played.commands.clone() {
                let command = &script.commands[at];
                if let Some(call) = script.calls[at] {
                    let binding = &script.bindings[call.binding];
                    let (variant, timed) = match rehearsal.parts.get(&call.binding) {
                        Some(Part::Drawn(variant, timed)) => (variant.as_deref(), *timed),
                        None if rehearsal.has_others && at < rehearsal.last && binding.is_harmless => (None, None),
                        _ => {
                            self.time(None);
                            continue;
                        }
                    };
                    if variant.is_some() && swapped.replace(call.binding) != Some(call.binding) {
                        self.bind(binding, variant);
                    }
                    self.time(timed.map(|timed| (timed, call.views)));
                } else if !is_state(command) {
                    self.time(None);
                }
                match command.kind {
                    Kind::BeginPass | Kind::BeginRendering => copies.begin(command, self.buffer),
                    Kind::Scissors if rehearsal.has_no_pixels => self.play_empty(command),
                    Kind::BindPipeline
                        if command.get::<vk::PipelineBindPoint>(0) != vk::PipelineBindPoint::GRAPHICS => {}
                    Kind::BindPipeline | Kind::BindObjects => {
                        // The game may bind only some of its objects anew.
                        let left = swapped.take().map(|binding| &script.bindings[binding]);
                        left.filter(|left| matches!(left.bound, Bound::Objects(_)))
                            .inspect(|left| self.bind(left, None));
                        self.play(command);
                    }
                    Kind::Once | Kind::BeginQuery | Kind::EndQuery => {}
                    _ => self.play(command),
                }
                subpass += usize::from(command.kind == Kind::NextSubpass);
                if matches!(command.kind, Kind::BeginPass | Kind::BeginRendering | Kind::NextSubpass) {
                    for &(location, index, _) in pass.subpasses.get(subpass).iter().flat_map(|subpass| &subpass.colours)
                    {
                        cleared.extract_if(.., |each| *each == index).for_each(|_| self.clear(location, played.area));
                    }
                }
            }
        }
    }

    /// Sets as many scissors as the command does, with nothing inside them.
    unsafe fn play_empty(&self, command: &Command) {
        let (mut words, last) = (command.words.to_vec(), command.words.len() - 1);
        let scissors = vec![vk::Rect2D::default(); words[last - 1] as usize];
        words[last] = word(scissors.as_ptr());
        // SAFETY: both forms end with a count and a list.
        unsafe { command.record_with(self.buffer, &words) };
    }

    unsafe fn clear(&self, location: u32, rect: vk::Rect2D) {
        let clear_value = vk::ClearValue { color: vk::ClearColorValue { float32: BACKGROUND } };
        let clear =
            vk::ClearAttachment { aspect_mask: vk::ImageAspectFlags::COLOR, color_attachment: location, clear_value };
        // SAFETY: the subpass has this colour, and the area is its pass's.
        unsafe {
            (self.kept.maker.call.clear_attachments)(
                self.buffer,
                1,
                &clear,
                1,
                &vk::ClearRect { rect, base_array_layer: 0, layer_count: 1 },
            )
        };
    }

    unsafe fn restore(&mut self, played: &Played, copies: &Copies) {
        // SAFETY: as the caller promises.
        unsafe {
            copies.finish(&self.gpu.vk, self.buffer);
            self.script.commands[..played.commands.start]
                .iter()
                .filter(|command| is_state(command))
                .for_each(|command| self.play(command));
        }
    }
}

fn has_depth(pass: &Pass) -> bool {
    pass.subpasses.iter().any(|subpass| subpass.depth.is_some())
}
