//! What the launcher asks of the game's processes while they run: more timing, pictures, experiments and the overlay.

use fips_shim::wire::parcel::Parcel;
use fips_shim::wire::requests::Requests;

use super::{Order, Profiler};

impl Profiler<'_, '_> {
    /// Tells the game's processes whether the figures need more timed frames, and which pictures are wanted.
    pub(super) fn review(&mut self) {
        let profile = self.collector.profile();
        let pictures = self.pictures.as_mut().map(|pictures| pictures.requests(profile)).unwrap_or_default();
        let requests = Requests { is_precise: !profile.needs_more_timing(), pictures, ..self.requests.clone() };
        if std::mem::replace(&mut self.requests, requests) != self.requests {
            self.session.post(&self.requests);
        }
    }

    pub(super) fn update_overlay(&mut self) {
        let Some(overlay) = &mut self.overlay else { return };
        let request = overlay.tick(self.collector.profile(), &self.session, self.requests.paused);
        if std::mem::replace(&mut self.requests.overlay, request) != request {
            self.session.post(&self.requests);
        }
    }

    pub(super) fn receive_pictures(&mut self) {
        let announced = self.collector.take_pictures();
        let Some(pictures) = &mut self.pictures else { return };
        for (index, parcel) in announced {
            pictures.receive(index, parcel, &self.session.folders(), self.collector.profile());
        }
    }

    /// Returns whether the study is done with the game.
    pub(super) fn steer(&mut self) -> bool {
        let Some(study) = &mut self.study else { return false };
        if study.wants_report(self.collector.profile()) {
            self.collector.name_all();
            let profile = self.collector.profile();
            study.take_report(&profile.report(&self.info), profile, self.folder.path());
        }
        let (plan, is_done) = match study.steer() {
            Order::GoOn => return false,
            Order::Post(plan) => (plan, false),
            Order::EndGame => (None, true),
        };
        let (parcel, folders) = (Parcel(fips_shim::wire::Nanos::now().0), self.session.folders());
        let written = plan.map(|plan| folders.iter().try_for_each(|folder| parcel.write(folder, &plan))).transpose();
        let old = std::mem::replace(&mut self.requests.plan, matches!(written, Ok(Some(()))).then_some(parcel));
        self.session.post(&self.requests);
        folders.iter().zip(old.iter().cycle()).for_each(|(folder, old)| drop(std::fs::remove_file(old.path(folder))));
        if let Err(error) = &written {
            self.collector
                .profile()
                .warn(format!("the experiments were cut short: cannot pass them to the game: {error}"));
        }
        is_done || written.is_err()
    }
}
