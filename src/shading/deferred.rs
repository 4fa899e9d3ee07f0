//! Lights the G-buffer with our light loop, in the views where fog or projectors take part in it.

use bevy::{
    core_pipeline::{Core3d, prepass::ViewPrepassTextures},
    ecs::entity::EntityHashMap,
    pbr::MeshViewBindGroup,
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        render_resource::{binding_types::texture_2d, *},
        renderer::{RenderDevice, ViewQuery},
        view::ViewTarget,
    },
    shader::ShaderDefVal,
};

use super::features::{DERIVATIVE_VIEW, FOG, FOG_REGIONS, PROJECTORS};
use crate::{
    bevy_internals::{
        deferred_lighting::{self, BevysLighting},
        order::DeferredLighting,
        view_bindings::{Features, ViewBindings, group_def},
    },
    common::{
        fullscreen::{PassShader, PassTarget, Passes},
        limits::check_bindings,
        screen::MainPass,
        usage::is_any_in_use,
    },
};

const FEATURE_GROUP: usize = 2;

/// The shader for each view that we light in this frame.
#[derive(Resource, Default)]
struct LightingShaders(EntityHashMap<PassShader>);

pub(super) fn plugin(app: &mut App) {
    app.sub_app_mut(RenderApp)
        .init_resource::<LightingShaders>()
        .add_systems(
            Render,
            take_over
                .in_set(RenderSystems::Prepare)
                .after(deferred_lighting::prepare)
                .run_if(is_any_in_use),
        )
        .add_systems(
            Core3d,
            light_g_buffer
                .in_set(DeferredLighting)
                .run_if(is_any_in_use),
        );
}

fn take_over(
    mut shaders: ResMut<LightingShaders>,
    mut bevys: BevysLighting,
    (bindings, features, device): (Res<ViewBindings>, Res<Features>, Res<RenderDevice>),
) {
    shaders.0.clear();
    for &view in bindings
        .keys()
        .filter(|&&view| !bindings.is_on(view, DERIVATIVE_VIEW))
    {
        let on = [
            (PROJECTORS, "PROJECTORS"),
            (FOG_REGIONS, "FOG_REGIONS"),
            (FOG, "FOG_DIMS_LIGHTS"),
        ]
        .into_iter();
        let (on, names): (Vec<_>, Vec<_>) = on
            .filter(|&(feature, _)| bindings.is_on(view, feature))
            .unzip();
        let Some((mut defs, mut layouts)) = bevys.interface(view).filter(|_| !on.is_empty()) else {
            continue;
        };
        defs.extend(names.into_iter().map(ShaderDefVal::from));
        defs.push(group_def(FEATURE_GROUP));
        let ids = BindGroupLayoutEntries::single(
            ShaderStages::FRAGMENT,
            texture_2d(TextureSampleType::Uint),
        );
        layouts.extend([
            features.layout(&on),
            BindGroupLayoutDescriptor::new("lighting_ids", &ids),
        ]);
        if let Err(shortage) = check_bindings(&layouts, &device.limits()) {
            warn_once!(
                "On a deferred camera, fog dims no lights and projectors give none, as this device has \
                 too few {shortage}. A camera with fewer prepasses and screen-space effects needs fewer"
            );
            continue;
        }
        bevys.skip(view);
        let path = "embedded://bevy_shadecraft/shading/deferred.wgsl";
        shaders.0.insert(
            view,
            PassShader {
                label: "deferred_lighting",
                path,
                defs,
                layouts,
                ..default()
            },
        );
    }
}

fn light_g_buffer(
    view: ViewQuery<(
        Entity,
        MainPass,
        &ViewTarget,
        &ViewPrepassTextures,
        &MeshViewBindGroup,
    )>,
    (shaders, bindings): (Res<LightingShaders>, Res<ViewBindings>),
    mut passes: Passes,
) {
    let (view, main_pass, target, prepass, lit) = view.into_inner();
    let Some((shader, ids)) = shaders
        .0
        .get(&view)
        .zip(prepass.deferred_lighting_pass_id.as_ref())
    else {
        return;
    };
    let layout = &shader.layouts[FEATURE_GROUP];
    let Some(features) =
        bindings[&view].group(layout, false, &passes.cache, passes.context.render_device())
    else {
        return;
    };
    let ids = passes.bind(shader, &BindGroupEntries::single(&ids.texture.default_view));
    let groups = [
        (&lit.main, &lit.main_offsets[..]),
        (&lit.binding_array, &[]),
        (features, &[]),
        (&ids, &[]),
    ];
    let target = PassTarget {
        attachment: target.get_color_attachment(),
        state: target.main_texture_format().into(),
    };
    passes.draw(shader, &groups, &[target], Some(main_pass.viewport()));
}
