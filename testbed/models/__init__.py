"""This package has the interface of weighting models, their compiler, and one short module for each built-in one."""
