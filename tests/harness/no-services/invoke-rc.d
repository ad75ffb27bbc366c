#!/bin/sh
# A peer is started by the test that needs it, never by its package.
