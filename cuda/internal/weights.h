/*
 * The weights of the models by which planners price their candidates. Each is positive.
 * Each operation's usual ones are defined beside its model, with what they mean.
 */
#ifndef GPUDSP_INTERNAL_WEIGHTS_H
#define GPUDSP_INTERNAL_WEIGHTS_H

typedef struct {
    double l2_words, l1_lines, instructions, pass_instructions;
    double overlap_shared, overlap_alone, long_transform, long_transform_run;
    double short_piece, shared_sector, strip_row, strip_point;
    double library_short, library_long, library_odd_short, library_odd_long;
    double chirp_short, chirp_long;
} gpudsp_internal_channelizer_weights;

typedef struct {
    double issue_product, issue_access, issue_copy, issue_pass, issue_split, issue_store;
    double shared_word, shared_copy;
    double l2_bytes, memory_bytes;
    double wait_warps, wait_blocks, wait_pass, wait_l1;

    double fft_level, fft_transform, fft_access, fft_share, fft_issue_rate;
    double fft_l1_transform, fft_l1_conflict, fft_l1_line, fft_l1_bytes;
    double fft_l2_bytes, fft_memory_bytes, fft_held_line;
    double fft_wait_blocks, fft_wait_warps;
    double levels_point, levels_height;
} gpudsp_internal_resampler_weights;

typedef struct {
    double tap, word, pass, level, product;
    double idle, wait_warps, wait_blocks;
    double run_word, tile_word, crowded;
} gpudsp_internal_xcorr_weights;

extern const gpudsp_internal_channelizer_weights gpudsp_internal_channelizer_usual;
extern const gpudsp_internal_resampler_weights gpudsp_internal_resampler_usual;
extern const gpudsp_internal_xcorr_weights gpudsp_internal_xcorr_usual;

#endif
