//! Draws meshes with their own materials while a view leaves the mirror no room for its textures.
//!
//! A shader may have as few as 16 textures. Bevy's own take nearly that many on a camera with several
//! prepasses and an environment map.

use bevy::{
    pbr::{RenderMaterialInstances, check_views_need_specialization},
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        camera::DirtySpecializations,
        render_resource::{binding_types::*, *},
        renderer::RenderDevice,
        view::ExtractedView,
    },
};

use super::{material::Mirror, mirror::Mirrors};
use crate::engine::{limits::check_bindings, lit_view::LitViews, usage::AddEffectSystems};

/// No view of Bevy's comes near this.
const PLENTY: u32 = 48;

pub(super) fn plugin(app: &mut App) {
    let is_tight = |device: Res<RenderDevice>| {
        let limits = device.limits();
        (limits.max_sampled_textures_per_shader_stage).min(limits.max_samplers_per_shader_stage)
            < PLENTY
            && !Mirror::bindless_supported(&device)
    };
    app.sub_app_mut(RenderApp).add_effect_systems(
        Render,
        fit_device
            .run_if(is_tight)
            .after(check_views_need_specialization)
            .before(RenderSystems::PrepareMeshes),
    );
}

fn fit_device(
    mut materials: ResMut<RenderMaterialInstances>,
    mut dirty: ResMut<DirtySpecializations>,
    mut lit_views: LitViews,
    views: Query<&ExtractedView, With<Camera3d>>,
    (mirrors, device): (Res<Mirrors>, Res<RenderDevice>),
) {
    let lightmap = (
        texture_2d(TextureSampleType::Float { filterable: true }),
        sampler(SamplerBindingType::Filtering),
    );
    let lightmap = BindGroupLayoutEntries::sequential(ShaderStages::FRAGMENT, lightmap);
    let mesh_entries = if mirrors.has_lightmaps {
        &lightmap[..]
    } else {
        &[]
    };
    let fits = views
        .iter()
        .filter_map(|view| lit_views.interface(view))
        .all(|(_, mut layouts)| {
            layouts.push(BindGroupLayoutDescriptor::new("mesh", mesh_entries));
            layouts.push(Mirror::bind_group_layout_descriptor(&device));
            check_bindings(&layouts, &device).is_ok()
        });

    for (entity, source, mirror) in mirrors.users() {
        let wanted = if fits {
            mirror.untyped()
        } else {
            warn_once!(
                "Surface components such as FlatShaded are ignored, as a camera's prepasses and light \
                 probes leave this device too few textures for them"
            );
            source.untyped()
        };
        if let Some(instance) = materials.instances.get_mut(&entity)
            && std::mem::replace(&mut instance.asset_id, wanted) != wanted
        {
            dirty.changed_renderables.insert(entity);
        }
    }
}
