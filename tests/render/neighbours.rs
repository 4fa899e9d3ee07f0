//! What other crates do to Bevy, in a few lines each. `tools/check-neighbours` runs the real ones.

use bevy::{
    core_pipeline::core_3d::Opaque3d,
    pbr::{DrawMaterial, MainPassOpaqueDrawFunction, PreparedMaterial, StandardMaterialKey},
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems,
        erased_render_asset::ErasedRenderAssets,
        mesh::{RenderMesh, allocator::allocate_and_free_meshes},
        render_asset::{ExtractedAssets, prepare_assets},
        render_phase::DrawFunctions,
        view::ExtractedView,
    },
};
use bevy_shadecraft::prelude::*;

use crate::stage::*;

const SIZE: UVec2 = uvec2(96, 64);

/// bevy_vrm1 reads the key, for a pass of its own.
#[test]
fn a_prepared_material_keeps_its_key_and_its_draw_function() {
    let mut stage = Stage::new(SIZE);
    let glass = StandardMaterial::from(Color::WHITE.with_alpha(0.5));
    let handle = stage.add::<StandardMaterial>(glass.clone());
    let mesh = stage.add(Cuboid::default());
    stage.spawn((Mesh3d(mesh), MeshMaterial3d(handle.clone())));
    for _ in 0..2 {
        stage.settle().unwrap();
        let world = stage.render_world();
        let prepared = world.resource::<ErasedRenderAssets<PreparedMaterial>>();
        let properties = &prepared.get(handle.id()).unwrap().properties;
        let key: StandardMaterialKey = properties.material_key.to_key();
        assert!(key == StandardMaterialKey::from(&glass));
        let functions = world.resource::<DrawFunctions<Opaque3d>>().read();
        let function = properties.get_draw_function(MainPassOpaqueDrawFunction);
        assert_eq!(function, Some(functions.id::<DrawMaterial>()));
        drop(functions);
        stage.on_camera(FogLighting::default());
    }
}

/// Solari builds an acceleration structure for each extracted mesh that allows it.
#[test]
fn a_ray_tracer_is_offered_only_the_games_meshes() {
    #[derive(Resource, Default)]
    struct Offered(Vec<usize>);

    let mut stage = Stage::with(SIZE, headless::plugins(), |app| {
        let note = |meshes: Res<ExtractedAssets<RenderMesh>>, mut offered: ResMut<Offered>| {
            let traced = meshes
                .extracted
                .iter()
                .filter(|(_, mesh)| mesh.enable_raytracing);
            (offered.0).extend(traced.map(|(_, mesh)| mesh.count_vertices()));
        };
        // It may run at any time before Bevy drains the list.
        let early = note.before(allocate_and_free_meshes);
        let late = note
            .after(allocate_and_free_meshes)
            .before(prepare_assets::<RenderMesh>);
        (app.sub_app_mut(RenderApp).init_resource::<Offered>())
            .add_systems(Render, (early, late).in_set(RenderSystems::PrepareAssets));
    });
    stage.settle().unwrap();
    let before = stage.render_world().resource::<Offered>().0.len();
    stage.object(Cuboid::default(), matte(), Tessellated::level(3.0));
    stage.settle().unwrap();
    assert!(stage.status().triangles > 12);
    assert_eq!(
        stage.render_world().resource::<Offered>().0[before..],
        [24, 24]
    );
}

#[test]
fn meshlets_under_a_component_get_one_warning() {
    /// It stands in for Bevy's, which is behind a feature.
    #[derive(Component, Reflect)]
    #[type_path = "bevy_pbr::meshlet"]
    struct MeshletMesh3d;

    let mut stage = Stage::new(SIZE);
    stage.register_type::<MeshletMesh3d>();
    let root = stage.spawn((Name::new("Cathedral"), Outlined::default()));
    for _ in 0..3 {
        stage.spawn((MeshletMesh3d, ChildOf(root)));
        stage.frames(2);
    }
    let warnings = headless::logged("Cathedral");
    assert!(
        warnings.len() == 1 && warnings[0].contains("meshlet"),
        "{warnings:?}"
    );
}

/// Stereo and head tracking move the view as late as they can.
#[test]
fn lines_follow_a_view_that_the_render_world_has_moved() {
    let eye = Transform::from_xyz(0.6, 0.0, 4.0);
    let pictures = [false, true].map(|is_moved_late| {
        let mut stage = Stage::with(SIZE, headless::plugins(), |app| {
            let track = move |views: Query<&mut ExtractedView, With<Camera3d>>| {
                for mut view in views {
                    view.world_from_view = eye.into();
                }
            };
            let render_app = app.sub_app_mut(RenderApp);
            render_app.add_systems(Render, track.in_set(RenderSystems::CreateViews));
        });
        if !is_moved_late {
            stage.on_camera(eye);
        }
        let inked = Inked {
            color: InkColor::Fixed(LinearRgba::GREEN.into()),
            ..default()
        };
        let tile = || Rectangle::from_length(0.6);
        stage.object(tile(), matte(), Outlined::new(LinearRgba::RED, 3.0));
        stage.object(tile(), matte(), (inked, Transform::from_xyz(0.0, 1.0, 0.0)));
        stage.shot()
    });
    assert!(count(&pictures[0], |color| color.x > 0.5) > 40);
    assert!(count(&pictures[0], |color| color.y > 0.5) > 40);
    assert_eq!(differing(&pictures[1], &pictures[0], 0.01), 0);
}
