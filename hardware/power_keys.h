/* The config keys of the energy model, laid out as in keys.h. Energies are those at 1 V. */
#pragma once

// clang-format off
#define WS_POWER_KEYS(K) \
  K(power, calibrated, FLAG, 0, 1, "", "The values below were fitted to this GPU's measured clocks and watts; otherwise they are estimates") \
  K(power, limit_w, REAL, 0, 1e6, "W", "Mean power that the board allows; 0 for no limit") \
  K(power, burst_factor, REAL, 1, 100, "", "How far one lone launch may go over that limit") \
  K(power, tensor_clock_mhz, REAL, 0, 20000, "MHz", "Highest SM clock while a traced kernel uses the tensor cores, which burst_factor may lower further; 0 if they keep sm.clock_mhz") \
  K(power, rated_clock_mhz, REAL, 0, 20000, "MHz", "SM clock behind the data sheet's figures; 0 for sm.clock_mhz") \
  K(power, modes, TEXT, 0, 0, "", "For --power-mode: NAME=SMS/SM_MHZ/DRAM_MHZ, with spaces between modes") \
  K(power, curve_mhz, LIST, 10, 20000, "MHz", "SM clocks of the voltage curve, ascending; the first is the lowest that a limit can force") \
  K(power, curve_mv, LIST, 100, 3000, "mV", "Core voltage at each of them") \
  K(power, board_w, REAL, 0, 1e5, "W", "Drawn whatever the chip does: memory background, links, fans") \
  K(power, leakage_w, REAL, 0, 1000, "W", "Leakage of one SM and its share of the chip") \
  K(power, sm_cycle_pj, REAL, 0, 1e6, "pJ", "A cycle of an SM that has work") \
  K(power, instruction_pj, REAL, 0, 1e6, "pJ", "A warp instruction, with its register accesses") \
  K(power, fma_pj, REAL, 0, 1000, "pJ", "A 16-bit tensor multiply-add of random values; other types in proportion to their width") \
  K(power, shared_pj, REAL, 0, 1e6, "pJ", "128 bytes into or out of shared memory or L1") \
  K(power, l2_pj, REAL, 0, 1e6, "pJ", "A sector between L2 and a GPC, or between the L2 partitions") \
  K(power, dram_pj, REAL, 0, 1e6, "pJ", "A byte to or from DRAM, whatever the core voltage")
// clang-format on
