#define_import_path bevy_shadecraft::vertex_light

// What a standard fragment shader takes as its third argument where `VERTEX_LIGHT` is defined.
//
// Each side of a triangle has four colours, which travel as the rows of a matrix.
struct VertexLight {
#ifdef PER_FACE
    @location(8) @interpolate(flat) corner: vec3<f32>,
#else
    @location(8) front_red: vec4<f32>,
    @location(9) front_green: vec4<f32>,
    @location(10) front_blue: vec4<f32>,
#ifdef TWO_SIDED
    @location(11) back_red: vec4<f32>,
    @location(12) back_green: vec4<f32>,
    @location(13) back_blue: vec4<f32>,
#endif
#endif
}
