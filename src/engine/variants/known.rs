//! The variants that draws have asked for so far.

use bevy::{
    ecs::system::SystemParam,
    platform::collections::HashMap,
    prelude::*,
    render::{render_resource::*, renderer::RenderDevice},
};

use super::{
    Additions, DrawnIn, Edits, ViewOffers,
    group::{self, GroupKind},
};

/// One of Bevy's pipelines, and where it draws.
pub(super) type Plain = (CachedRenderPipelineId, DrawnIn);

#[derive(Clone, Copy)]
pub(super) struct Variant {
    pub pipeline: CachedRenderPipelineId,
    pub group: GroupKind,
}

/// By the additions that a view has offered. `None` where none of them applies.
#[derive(Default)]
pub(super) struct Known(HashMap<Plain, HashMap<Additions, Option<Variant>>>);

#[derive(SystemParam)]
pub(crate) struct Workshop<'w> {
    edits: Res<'w, Edits>,
    pub(super) cache: Res<'w, PipelineCache>,
    device: Res<'w, RenderDevice>,
}

impl Known {
    pub fn get(&self, plain: Plain, offered: Additions) -> Option<Option<Variant>> {
        self.0.get(&plain)?.get(&offered).copied()
    }

    pub fn groups(&self) -> impl Iterator<Item = GroupKind> {
        let variants = self.0.values().flat_map(HashMap::values).flatten();
        variants.map(|variant| variant.group)
    }

    /// The variants of `plain` that have no other additions than `additions`.
    pub fn within(&self, plain: Plain, additions: Additions) -> impl Iterator<Item = Variant> {
        let variants = self.0[&plain].values().flatten().copied();
        variants.filter(move |variant| variant.group.additions & !additions == 0)
    }

    /// What has been drawn with no other offers than `offered`, and with which.
    pub fn drawn_under(&self, offered: Additions) -> Vec<(Plain, Additions)> {
        let all = self.0.iter();
        all.flat_map(|(&plain, variants)| variants.keys().map(move |&offers| (plain, offers)))
            .filter(|(_, offers)| offers & !offered == 0)
            .collect()
    }

    pub fn get_or_queue(
        &mut self,
        (id, drawn_in): Plain,
        offered: Additions,
        view: &ViewOffers,
        workshop: &Workshop,
    ) -> Option<Variant> {
        let variants = self.0.entry((id, drawn_in)).or_default();
        if let Some(&variant) = variants.get(&offered) {
            return variant;
        }
        let edited = workshop.edit((id, drawn_in), offered, view);
        let variant = edited.map(|(pipeline, group)| {
            // Most additions leave most pipelines alone, so many offers come to the same.
            let same = variants.values().flatten().find(|old| old.group == group);
            same.copied().unwrap_or_else(|| Variant {
                pipeline: workshop.cache.queue_render_pipeline(pipeline),
                group,
            })
        });
        variants.insert(offered, variant);
        variant
    }
}

impl Workshop<'_> {
    fn edit(
        &self,
        (id, drawn_in): Plain,
        offered: Additions,
        view: &ViewOffers,
    ) -> Option<(RenderPipelineDescriptor, GroupKind)> {
        let mut pipeline = self.cache.get_render_pipeline_descriptor(id).clone();
        if pipeline.fragment.is_none() || pipeline.layout.len() != group::BEVYS_GROUPS {
            return None;
        }
        let mut used = 0;
        for (index, edit) in self.edits.0.iter().enumerate() {
            let edit = edit.as_ref().filter(|_| offered & (1 << index) != 0);
            if edit.is_some_and(|edit| edit(&mut pipeline, drawn_in)) {
                used |= 1 << index;
            }
        }
        if used == 0 {
            return None;
        }
        let group = GroupKind::new(used, drawn_in, &self.device);
        if let Err(shortage) = group.add_to(&mut pipeline, view, &self.device) {
            warn_once!(
                "Some materials are drawn without fog, projectors or the like, as this device has \
                 too few {shortage}. A camera with fewer prepasses and light probes needs fewer"
            );
            return None;
        }
        Some((pipeline, group))
    }
}
