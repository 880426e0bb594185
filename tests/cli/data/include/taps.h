#pragma once

#ifndef TAPS
#define TAPS 48
#endif
