"""The steps of project.yml. They are no part of the installed package."""
